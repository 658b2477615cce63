// The compiler finds a forgotten field only in a conversion that names them all.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { filesIn } from "./sources.mjs";

const SKIPS_FIELDS = [
  /[{,]\s*\.\.[^}]*\}/g, // `{ a, .. }` or `{ a, ..rest }`
  /let mut \w+ = (?:carpel::\w+|Self)::\w+\(/g, // A value that is filled in afterwards
];

test("the bindings' conversions name every field", () => {
  const skipping = filesIn(["bindings/src"], ".rs").flatMap((file) => {
    const code = fs.readFileSync(file, "utf8").replace(/^\s*\/\/.*$/gm, "");
    return SKIPS_FIELDS.flatMap((it) => code.match(it) ?? []).map((found) => `${file}: ${found}`);
  });
  assert.deepEqual(skipping, []);
});
