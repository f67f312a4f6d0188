// Puts the page together.

function drawTimeline() {
  drawAllLanes();
  drawChart();
}

const wholeMeasures = measure(chosen);
/** Of the selection. */
let measures = wholeMeasures;

/** Redraws everything that follows the selection. */
function update() {
  measures = choseAll() ? wholeMeasures : measure(chosen);
  dropLead();
  drawSelection(measures);
  drawTimeline();
  drawFlame();
  drawTables();
}

/** Undoes one step: the zoom, the search, the row that was followed, and then the selection. */
function backOut() {
  if (flame.zoom >= 0) flame.zoom = -1;
  else if (inputById("search").value) inputById("search").value = "";
  else if (flame.lead) dropLead();
  else if (!choseAll()) chooseAll();
  drawFlame();
}

drawOverview();
drawForecast();
setUpTooltips();
setUpSelection();
setUpChart();
setUpLanes();
setUpFlame();
update();

addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  backOut();
});

// Fires for a resized window, and when the page gains or loses its scroll bar.
let drawnWidth = byId("chart").clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === byId("chart").clientWidth) return;
  drawnWidth = byId("chart").clientWidth;
  requestAnimationFrame(drawTimeline);
}).observe(byId("chart"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
