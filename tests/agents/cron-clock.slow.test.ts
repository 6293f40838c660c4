import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { createPrivateCron } from "../support/servers/cron.ts";

test("the cron daemon runs only the five-field entry that is due, at the next minute", async () => {
  const cron = createPrivateCron();
  const penstock = await Penstock.create(cron.env);
  try {
    const input = "*/1 0-23 * jan-dec mon-sun touch due\n* * 30 feb * touch never\n";
    expectSuccess(await penstock.runPenstockCli(["shell", "-c", `printf '${input}' | crontab -`]));
    await penstock.runPenstockCli(["stop"]);
    await cron.runWithDaemon(async () => {
      await expect
        .poll(() => existsSync(join(penstock.workspace, "due")), {
          interval: 500,
          timeout: 170_000,
        })
        .toBe(true);
      const listJobs = async () => expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs;
      await waitUntil("the run record", async () => (await listJobs())[0].last_run.status === "ok");
      expect((await listJobs())[1].last_run).toBeNull();
    });
  } finally {
    await penstock.dispose();
    cron.dispose();
  }
});
