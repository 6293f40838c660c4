import assert from "node:assert/strict";
import { join } from "node:path";
import { buildDirectory, expectSuccess } from "../../tests/support/penstock.ts";
import { getToolPath } from "../../tests/support/processes.ts";
import { type Bench, runRepeatedly } from "../support/bench.ts";
import { loadLineitem, setUpPostgres } from "../support/postgres.ts";

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  await loadLineitem(server, 1000);
  // Trust authentication keeps password hashing out of the peer's time.
  await server.trustLoopback();
  const callCount = bench.scaleCount(50);
  const options = {
    env: { ...server.getClientEnvironment(), ...penstock.env },
    cwd: penstock.workspace,
  };
  const createQueryRunner = (name: string, sql: string) => {
    const file = penstock.writeFile(`connections/${name}/queries/small.sql`, sql);
    const command = [
      join(buildDirectory, "bin/connection"),
      "query",
      name,
      "--file",
      file,
      "--json",
    ];
    return async () => expectSuccess(JSON.parse(await runRepeatedly(callCount, command, options)));
  };
  const createPeer = (program: string, ...args: string[]) => ({
    [`${program} -c`]: () =>
      runRepeatedly(callCount, [getToolPath("servers", `bin/${program}`), ...args], options),
  });

  const tenRowsSql = "SELECT * FROM lineitem LIMIT 10";
  const comments = (await server.runSql(`SELECT l_comment FROM (${tenRowsSql}) t`)).split("\n");
  await bench.compareWithPeers({
    label: "`connection query`, 10 rows, materialized",
    penstock,
    run: createQueryRunner("pg", tenRowsSql),
    verify: async ({ relation_name }) => {
      const storedRows = await penstock.queryRows(
        "DUCKDB",
        `SELECT l_comment FROM ${relation_name}`,
      );
      assert.deepEqual(storedRows.flatMap(Object.values), comments);
    },
    peers: createPeer("psql", "-X", "-c", tenRowsSql),
    target: { ratio: 0.5 },
    callCount,
  });

  const sumSql = "SELECT count(*) AS n, sum(range) AS total FROM range(1000)";
  await bench.compareWithPeers({
    label: "`connection query DUCKDB`, small",
    penstock,
    run: createQueryRunner("DUCKDB", sumSql),
    verify: ({ preview }) => assert.deepEqual(JSON.parse(preview), [{ n: 1000, total: 499_500 }]),
    peers: createPeer("duckdb", "-c", sumSql),
    target: { ratio: 0.25 },
    callCount,
  });
}
