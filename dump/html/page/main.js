// Puts the page together.

function drawTimeline() {
  drawAllLanes();
  drawChart();
}

/** Redraws everything that follows the selection. */
function update() {
  const measures = measure(chosen);
  drawSelection(measures);
  drawTimeline();
  drawFlame(measures);
  drawTables(measures);
}

drawOverview();
setUpSelection();
setUpChart();
setUpLanes();
setUpFlame();
update();

// Fires for a resized window, and when the page gains or loses its scroll bar.
let drawnWidth = byId("chart").clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === byId("chart").clientWidth) return;
  drawnWidth = byId("chart").clientWidth;
  requestAnimationFrame(drawTimeline);
}).observe(byId("chart"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
addEventListener("scroll", hideTooltip);
