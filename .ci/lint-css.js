// Checks style sheets for bad syntax, unknown properties, bad values and undefined variables.
"use strict";

const css = require("css-tree");
const fs = require("fs");

function check(path) {
  const complain = (line, message) => {
    console.error(`${path}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const sheet = css.parse(fs.readFileSync(path, "utf8"), {
    positions: true,
    onParseError: (error) => complain(error.line, error.message),
  });
  const declarations = css.findAll(sheet, (node) => node.type === "Declaration");
  const variables = new Map(declarations.map(({ property, value }) => [property, value]));

  for (const { property, value, loc } of declarations) {
    if (property.startsWith("--")) continue;
    const expanded = css.generate(value).replace(/var\((--[\w-]+)\)/g, (use, name) =>
      (variables.has(name) ? ` ${css.generate(variables.get(name))} ` : use));
    const { error } = css.lexer.matchProperty(property, expanded);
    if (error) complain(loc.start.line, `${property}: ${expanded}: ${error.message.split("\n")[0]}`);
  }
}

process.argv.slice(2).forEach(check);
