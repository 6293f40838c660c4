import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { runChecked, createTempDirectory, getToolPath } from "../support/processes.ts";
import { getExpectedValues, typeCases } from "./type-cases.ts";

// Checks the fake with Snowflake's own client, against the values that types.test.ts expects of
// Penstock. That client probes cloud metadata addresses, so it and the fake run in a network
// namespace that has only loopback.
let report: { columns: Record<string, unknown[]>; renewalCount: number; openSessionCount: number };

beforeAll(async () => {
  const home = createTempDirectory("snowflake-client");
  const command = [
    getToolPath("build", "bin/bwrap"),
    ..."--unshare-user --unshare-net --unshare-pid --die-with-parent".split(" "),
    ..."--dev-bind / / --proc /proc".split(" "),
    process.execPath,
    join(import.meta.dirname, "run-vendor-client.ts"),
  ];
  const env = { HOME: home, PATH: "/usr/bin:/bin", SNOWFLAKE_DISABLE_PLATFORM_DETECTION: "true" };
  try {
    report = JSON.parse(await runChecked(command, { env, cwd: home }));
  } finally {
    rmSync(home, { recursive: true });
  }
});

test.each(typeCases)("Snowflake's client reads the same $title", (typeCase) => {
  const expected = [...(typeCase.clientValues ?? getExpectedValues(typeCase)), null];
  expect(report.columns[`SELECT ${typeCase.title}`]).toEqual(expected);
  if (!typeCase.isArrowOnly) expect(report.columns[`SHOW ${typeCase.title}`]).toEqual(expected);
});

test("it downloads Arrow and JSON chunks", () => {
  const expected = [...Array.from({ length: 3500 }, (_, index) => index), null];
  expect(report.columns["SELECT chunks"]).toEqual(expected);
  expect(report.columns["SHOW chunks"]).toEqual(expected);
});

test("it polls a running query, renews its session token and logs out", () => {
  expect(report.columns["SELECT slow"]).toEqual(["finished", null]);
  expect(report).toMatchObject({ renewalCount: 1, openSessionCount: 0 });
});

test("it logs in with an access token and binds values", () => {
  expect(report.columns.bindings).toEqual(["it's", 7, "\\x00ff", null]);
});

test("its expressions use the account's time zone", () => {
  expect(report.columns["SELECT CURRENT_DATE()"]).toEqual(["2030-01-02"]);
});
