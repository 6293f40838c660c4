import { afterAll, afterEach, beforeAll } from "vitest";
import { createSequenceQuery } from "../support/api-suite.ts";
import { FakeSnowflake } from "../support/fakes/snowflake.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";

export const countingSql =
  "WITH t(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM t WHERE n < 6499) SELECT n FROM t";

/** Registers hooks that start a fake Snowflake, and a Penstock with the connection "dw" to it. */
export function setUpSnowflake() {
  const snowflake = new FakeSnowflake();
  const penstock = new Penstock();
  const waitForLogout = () =>
    waitUntil("every session to close", () => snowflake.openSessionCount === 0);
  beforeAll(async () => {
    await snowflake.start();
    snowflake.stubbedResults.set("SELECT forever", "forever");
    expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace, "--name", "main"]));
    await penstock.addConnection("dw", "snowflake", snowflake.settings, snowflake.privateKey);
  });
  // Every test also checks that its sessions are closed, whether its calls succeed or fail.
  afterEach(async () => {
    try {
      await waitForLogout();
    } finally {
      snowflake.reset();
    }
  });
  afterAll(async () => {
    await penstock.dispose();
    await snowflake.stop();
  });
  const createCountingQuery = () => createSequenceQuery(penstock, "dw", countingSql, 6500);
  return { snowflake, penstock, createCountingQuery };
}
