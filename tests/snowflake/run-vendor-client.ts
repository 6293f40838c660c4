// The program that vendor-client.test.ts runs inside a network namespace. It starts the fake there,
// runs Snowflake's client against it, and prints what the client read.
import { join } from "node:path";
import { FakeSnowflake } from "../support/fakes/snowflake.ts";
import { runChecked, getToolPath } from "../support/processes.ts";
import { createResult, getCells, typeCases } from "./type-cases.ts";

await using snowflake = await new FakeSnowflake().start();
snowflake.options.parameters.TIMEZONE = "Asia/Tokyo";
for (const typeCase of typeCases) {
  const result = createResult(typeCase.column, getCells(typeCase));
  snowflake.stubbedResults.set(`SELECT ${typeCase.title}`, result);
  if (!typeCase.isArrowOnly) snowflake.stubbedResults.set(`SHOW ${typeCase.title}`, result);
}
const numbers = Array.from({ length: 3500 }, (_, index) => String(index));
for (const statement of ["SELECT chunks", "SHOW chunks"]) {
  snowflake.stubbedResults.set(statement, createResult({ type: "fixed", precision: 38 }, numbers));
}
snowflake.stubbedResults.set("SELECT slow", "forever");
snowflake.injectFault(/^GET \/queries/, (_call, proceed) => {
  snowflake.expireSessionTokens();
  snowflake.finishStatements(createResult({ type: "text" }, ["finished"]));
  return proceed();
});

const input = JSON.stringify({
  port: Number(new URL(snowflake.url).port),
  privateKey: snowflake.privateKey,
  accessToken: snowflake.accessToken,
  statements: [...snowflake.stubbedResults.keys(), "SELECT CURRENT_DATE()"],
});
const script = join(import.meta.dirname, "vendor-client.py");
const output = await runChecked([getToolPath("servers", "bin/python"), "-I", script], { input });
console.log(
  JSON.stringify({
    columns: JSON.parse(output),
    renewalCount: snowflake.findRequests(/token-request/).length,
    openSessionCount: snowflake.openSessionCount,
  }),
);
