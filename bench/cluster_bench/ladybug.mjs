// Runs the statements of a JSON list on standard input in an empty Ladybug, on one thread, and
// prints each one's CPU time and first row.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const beside = createRequire(new URL("../../tests/query/ladybug/", import.meta.url));
const ladybug = beside("@ladybugdb/core");

const GIBIBYTE = 2 ** 30;
const database = new ladybug.Database(":memory:", 2 * GIBIBYTE, true, false, 8 * GIBIBYTE);
const connection = new ladybug.Connection(database, 1);
const answers = [];
for (const statement of JSON.parse(readFileSync(0, "utf8"))) {
  const before = process.cpuUsage();
  const result = await connection.query(statement);
  const { user, system } = process.cpuUsage(before);
  answers.push({ seconds: (user + system) / 1e6, row: (await result.getAll())[0] });
  result.close();
}
await connection.close();
await database.close();
console.log(JSON.stringify(answers));
