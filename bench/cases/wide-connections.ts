// A workspace with 200 connections, measured through the setup commands and console pages.

import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ConsoleClient } from "../../tests/support/console.ts";
import { expectSuccess, Penstock } from "../../tests/support/penstock.ts";
import { createPrivateCron } from "../../tests/support/servers/cron.ts";
import type { Bench } from "../support/bench.ts";
import { openClients, repeatedTiming } from "../support/timers.ts";
import { buildQueryArgs } from "../support/lineitem.ts";

export default async function (bench: Bench) {
  await bench.measureGrowth(200, "connections", async (count, measure) => {
    const penstock = bench.registerDisposable(
      await Penstock.create(bench.registerDisposable(createPrivateCron()).env),
    );
    const { timeConnectionCli, timePenstockCli, timeMcpTool, timePageLoad } = (
      await openClients(bench, penstock)
    )(measure);
    const path = join(penstock.root, "one.sqlite");
    const database = new DatabaseSync(path);
    database.exec("CREATE TABLE prices AS SELECT 7 AS n");
    database.close();

    const addConnections = async () => {
      for (let index = 0; index < count; index++)
        await penstock.addConnection(`source_${index}`, "sqlite", { path });
    };
    const verifyConnectionCount = async () =>
      assert.equal(expectSuccess(await penstock.runConnectionCli(["list"])).count, count + 1);
    await measure("Adding them all", addConnections, verifyConnectionCount);
    const lastName = `source_${count - 1}`;

    const expectedList = {
      count: count + 1,
      connections: [{ name: lastName, status: "available" }],
    };
    await timeConnectionCli(["list"], expectedList, repeatedTiming);
    await timeMcpTool("connections_list", {}, expectedList, repeatedTiming);
    const command = "connection list --json";
    await timeMcpTool(
      "workspace_shell",
      { command },
      ({ stdout }) => assert.ok(stdout.includes(lastName)),
      {
        variant: "`connection list`",
        ...repeatedTiming,
      },
    );
    const sql = "SELECT n FROM prices";
    await timeConnectionCli(
      buildQueryArgs(penstock, lastName, "small", sql),
      { preview: '[{"n":7}]' },
      repeatedTiming,
    );
    await timeMcpTool(
      "db",
      { operation: "query", connection_id: lastName, sql },
      { rows: [{ n: 7 }] },
      repeatedTiming,
    );
    await timeConnectionCli(["test", lastName], { connection: lastName }, repeatedTiming);
    await timeConnectionCli(
      ["describe", lastName, "--table", "prices"],
      { columns: [{ name: "n" }] },
      repeatedTiming,
    );
    const expectedMatch = { results: [{ kind: "table" }] };
    await timeConnectionCli(["search", "prices"], expectedMatch, { variant: "the first" });
    await timeConnectionCli(["search", "prices"], expectedMatch, repeatedTiming);
    await timeConnectionCli(
      ["edit-context", lastName, penstock.writeFile("rules.md", "Prices are net.")],
      () => assert.match(penstock.readFile(`connections/${lastName}/RULES.md`), /are net/),
    );
    await timeConnectionCli(["add", "--type", "postgres"], { type: "pg" }, repeatedTiming);
    await timeMcpTool("connection_setup", { type: "postgres" }, { type: "pg" }, repeatedTiming);
    await timePenstockCli("doctor", [], { checks: [{ check: `credential ${lastName}` }] });

    const lines = Array.from({ length: count >> 1 }, (_, index) => `0 6 * * * echo job_${index}\n`);
    const verifyJobCount = ({ jobs }) => assert.equal(jobs.length, lines.length);
    const { jobs } = await timeConnectionCli(
      ["crontab", penstock.writeFile("crontab", lines.join(""))],
      verifyJobCount,
    );
    const verifyJobOutput = (envelope) => assert.match(JSON.stringify(envelope), /job_0\\n/);
    await timeConnectionCli(["jobs", "run", jobs[0].id], verifyJobOutput, {
      variant: "running one",
    });
    await timeConnectionCli(["jobs"], verifyJobCount, repeatedTiming);
    await timePenstockCli("jobs list", [], verifyJobCount, repeatedTiming);

    const buildExpectedStatus = (status: string) => ({ connection: { name: lastName, status } });
    await timePenstockCli("status", [], { connections: count }, repeatedTiming);
    await timePenstockCli("connections list", [], { count }, repeatedTiming);
    await timePenstockCli(
      "connections show",
      [lastName],
      buildExpectedStatus("available"),
      repeatedTiming,
    );
    await timePenstockCli("connections test", [lastName], { connection: lastName }, repeatedTiming);
    await timePenstockCli("connections disable", [lastName], buildExpectedStatus("disabled"));
    await timePenstockCli("connections enable", [lastName], buildExpectedStatus("available"));
    const expectedRename = { connection: { display_name: "The last" } };
    await timePenstockCli(
      "connections edit",
      [lastName, "--display-name", "The last"],
      expectedRename,
    );
    await timePenstockCli(
      "connections unassign",
      [lastName, "main"],
      buildExpectedStatus("available"),
    );
    await timePenstockCli("connections assign", [lastName, "main"], verifyConnectionCount);
    await timePenstockCli(
      "workspaces list",
      [],
      { workspaces: [{ connections: [lastName] }] },
      repeatedTiming,
    );
    await timePenstockCli("mcp config", ["claude-code"], { host: "claude-code" }, repeatedTiming);
    await timePenstockCli("tokens create", ["--name", "laptop"], ({ token }) => assert.ok(token));
    await timePenstockCli("users add", ["analyst"], (invitation) =>
      ConsoleClient.signInWithLink(invitation),
    );

    await timePageLoad("connections", "/connections", "The last");
    await timePageLoad("a connection", `/connections/${lastName}`, "Authorized workspaces");
    await timePageLoad("a new connection", "/connections/new", "PostgreSQL");
    await timePageLoad("workspaces", "/workspaces", "source_0");
    await timePageLoad("jobs", "/workspaces/main/jobs", `echo job_${lines.length - 1}`);
    await timePageLoad("connect an agent", "/workspaces/main/agent", "laptop");
    await timePageLoad("settings", "/workspaces/main/settings", "Quota");
    await timePageLoad("users", "/users", "analyst");

    await timePenstockCli("connections remove", [lastName], async () =>
      assert.equal(expectSuccess(await penstock.runPenstockCli(["status"])).connections, count - 1),
    );
    await timeMcpTool(
      "install_demo_connection",
      { demo_connection: "shop" },
      verifyConnectionCount,
    );
  });
}
