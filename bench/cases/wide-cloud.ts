// A fake cloud account that lists two resources per page.

import assert from "node:assert/strict";
import { FakeGoogleCloud } from "../../tests/support/fakes/clouds.ts";
import { GoogleOAuthServer } from "../../tests/support/fakes/oauth-server.ts";
import type { Bench } from "../support/bench.ts";
import { openClients, repeatedTiming } from "../support/timers.ts";

export default async function (bench: Bench) {
  const google = await new GoogleOAuthServer().start();
  bench.deferCleanup(() => google.stop());
  const cloud = await new FakeGoogleCloud(google).start();
  bench.deferCleanup(() => cloud.stop());
  const penstock = await bench.createPenstock();
  const { url } = cloud;
  const settings = { resource_manager_url: url, asset_url: url, token_url: google.tokenUrl };
  await penstock.addConnection("cloud", "gcp", settings, google.formatKeyFile());
  const createTimers = await openClients(bench, penstock);

  await bench.measureGrowth(2000, "cloud resources", async (count, measure) => {
    const { timeConnectionCli, timeMcpTool } = createTimers(measure);
    cloud.resources = Array.from({ length: count }, (_, index) => ({
      name: `//storage.googleapis.com/bucket-${index}`,
      assetType: "storage.googleapis.com/Bucket",
      labels: { number: `${index}` },
    }));
    const verifyInventory = async () => {
      const sql = `SELECT count(DISTINCT id) n FROM cloud_inventory
        WHERE name = 'bucket-' || (tags ->> 'number')`;
      assert.deepEqual(await penstock.queryRows("DUCKDB", sql), [{ n: count }]);
    };
    await timeConnectionCli(["identity", "cloud"], { account: google.project }, repeatedTiming);
    await timeConnectionCli(["inventory", "cloud"], verifyInventory);
    await timeMcpTool("cloud", { operation: "inventory", connection_id: "cloud" }, verifyInventory);
  });
}
