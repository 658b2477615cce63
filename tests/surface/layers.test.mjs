// The core's imports, against the table of layers in docs/architecture.md.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { filesIn } from "./sources.mjs";

test("a module imports only from those below it", () => {
  const table = fs.readFileSync("docs/architecture.md", "utf8").split("## Layers")[1];
  const rows = [...table.split("\n## ")[0].matchAll(/^\| (`.*?) \|/gm)];
  const rank = (name) => rows.findIndex((row) => row[1].includes(`\`${name}\``));
  const upward = filesIn(["core/src"], ".rs").flatMap((file) => {
    const own = file.split("/")[2].replace(".rs", "");
    if (own === "lib" || own === "ffi") return [];
    assert.notEqual(rank(own), -1, `${own} is in no layer`);
    const code = fs.readFileSync(file, "utf8").replace(/^\s*\/\/.*$/gm, "");
    const paths = [...code.matchAll(/\bcrate::(\w+|\{[^}]*\})/g)];
    const names = paths.flatMap((found) => found[1].match(/\w+/g));
    const above = names.filter((name) => rank(name) !== -1 && rank(name) < rank(own));
    return above.map((name) => `${file} imports ${name}`);
  });
  assert.deepEqual(upward, []);
});
