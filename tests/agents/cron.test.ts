import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { executeSqlite } from "../support/sqlite.ts";

const cron = createPrivateCron();
const userCrontab = '# My own\nMAILTO=""\n0 3 30 2 * echo 100\\% mine\n';
let penstock: Penstock;

const runShell = (command: string, input = "", instance = penstock) =>
  instance.startProgram("penstock", ["shell", "--workspace", "main", "-c", command], { input })
    .result;
const installCrontab = (text: string, instance = penstock) => runShell("crontab -", text, instance);
const listJobs = async () => expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs;

beforeAll(async () => {
  // This PENSTOCK_HOME needs quoting in the crontab line.
  penstock = new Penstock(cron.env);
  penstock.env.PENSTOCK_HOME = join(penstock.root, "it's 100% home");
  expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace]));
  await cron.writeCrontab(userCrontab);
});

afterAll(async () => {
  await penstock.dispose();
  cron.dispose();
});

test("crontab lists, replaces and removes jobs, and preserves the entries of the user and other homes", async () => {
  expect(await runShell("crontab -l")).toMatchObject({ code: 1, stdout: "" });
  const otherInstance = await Penstock.create(cron.env);
  expect((await installCrontab("@hourly true\n", otherInstance)).code).toBe(0);
  await otherInstance.dispose();
  const crontabBefore = await cron.readCrontab();
  expect(crontabBefore).toContain(userCrontab);

  const text = "# Reports\nPATH=/usr/local/bin:/usr/bin\n*/5 8-17 * * mon-fri echo agents-text\n";
  expect((await runShell("cat > /tmp/table; crontab /tmp/table", text)).code).toBe(0);
  expect((await runShell("(crontab -l; echo '@daily true') | crontab -")).code).toBe(0);
  await penstock.runPenstockCli(["stop"]);
  expect((await runShell("crontab -l")).stdout).toBe(text + "@daily true\n");
  const crontabAfter = await cron.readCrontab();
  expect(crontabAfter.startsWith(crontabBefore)).toBe(true);
  expect(crontabAfter).toMatch(/^\*\/5 8-17 \* \* 1-5 .* jobs run /m);
  expect(crontabAfter).not.toMatch(/agents-text|Reports|PATH=/);
  const [, dailyJob] = await listJobs();
  expect(dailyJob).toMatchObject({ schedule: "0 0 * * *", command: "true", last_run: null });
  expect(new Date(dailyJob.next_due).getTime()).toBeGreaterThan(Date.now() - 600_000);

  const failure = await installCrontab("@daily true\n\n61 * * * * true\n");
  expect(failure).toMatchObject({ code: 1, stderr: expect.stringContaining("line 3") });
  expect((await runShell("crontab")).code).toBe(2);
  expect(await listJobs()).toHaveLength(2);
  expect(await cron.readCrontab()).toBe(crontabAfter);

  expect((await runShell("crontab -r")).code).toBe(0);
  expect(await cron.readCrontab()).toBe(crontabBefore);
  await cron.writeCrontab(userCrontab);
});

test("an empty MAILTO discards the output of later jobs, and an address is rejected", async () => {
  expect((await installCrontab('@hourly false\nMAILTO=""\n@daily false\n')).code).toBe(0);
  const hostCrontab = await cron.readCrontab();
  expect(hostCrontab).toMatch(/^0 \* \* \* \* .* >\/dev\/null$/m);
  expect(hostCrontab).toMatch(/^0 0 \* \* \* .* >\/dev\/null 2>&1$/m);

  for (const name of ["MAILTO", "MAILFROM"]) {
    expect(await installCrontab(`@daily true\n${name} = team@example.com\n`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`line 2: ${name} cannot be set to an address`),
    });
  }
  expect(await cron.readCrontab()).toBe(hostCrontab);

  // A crontab that an earlier release stored still runs.
  executeSqlite(
    join(penstock.env.PENSTOCK_HOME, "catalog.sqlite"),
    "UPDATE crontabs SET text = 'MAILTO=team@example.com' || char(10) || '@daily true'",
  );
  expectSuccess(await penstock.runConnectionCli(["jobs", "run", (await listJobs())[0].id]));
  expect((await runShell("crontab -r")).code).toBe(0);
});

test("the cron daemon runs a query job and a Python job while the broker is stopped", async () => {
  const postgres = await Postgres.create();
  try {
    await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
    penstock.writeFile("q.sql", "SELECT 6 * 7 AS answer");
    penstock.writeFile(
      "scripts/job.py",
      `import os\nprint(os.getcwd(), os.environ["PATH"], os.environ["TEAM"], "done")`,
    );
    const installResult = await installCrontab(`TEAM = "data eng"
@reboot /usr/local/bin/connection query shop --file q.sql --json; echo done
@reboot python3 scripts/job.py
`);
    expect(installResult.code).toBe(0);
    const jobIds = (await listJobs()).map((job: any) => job.id);
    await penstock.runPenstockCli(["stop"]);

    const readJobLog = (id: string) => {
      const logDirectory = join(".penstock/jobs", id);
      return penstock.readFile(
        join(logDirectory, readdirSync(join(penstock.workspace, logDirectory))[0]),
      );
    };
    await cron.runWithDaemon(async () => {
      await waitUntil("both logs", () =>
        jobIds.every((id: string) => readJobLog(id).endsWith("done\n")),
      );
      await waitUntil("both records", async () =>
        (await listJobs()).every((job: any) => job.last_run.status === "ok"),
      );
      // The broker that cron started has cron's PATH, without the private `crontab`.
      await penstock.runPenstockCli(["stop"]);
      const doctor = expectSuccess(await penstock.runPenstockCli(["doctor"]));
      expect(doctor.checks.find((check: any) => check.check === "cron").status).toBe("ok");
    });
    expect(JSON.parse(readJobLog(jobIds[0]).split("\n")[0]).preview).toBe('[{"answer":42}]');
    expect(readJobLog(jobIds[1])).toBe("/workspace /usr/bin:/bin data eng done\n");
  } finally {
    await penstock.runPenstockCli(["stop"]);
    await postgres.dispose();
  }
});

test("next_due uses the host's time zone, regardless of the broker's TZ", async () => {
  await penstock.runPenstockCli(["stop"]);
  expectSuccess(await penstock.runPenstockCli(["status"], { env: { TZ: "ODD-5:17" } }));
  await installCrontab("30 6 * * * true\n");
  const [{ next_due }] = await listJobs();
  expect(await runChecked(["date", "-d", next_due, "+%R"], { env: cron.env })).toMatch(/^06:30/);
});

test("a job cannot run concurrently with itself, and each run is recorded", async () => {
  await installCrontab(
    "@daily date +\\%Y >> runs; until [ -e go ]; do sleep 0.1; done; cat; exit 4%from input\n",
  );
  const [{ id }] = await listJobs();
  const firstRun = penstock.runConnectionCli(["jobs", "run", id]);
  await waitUntil("the job", () => existsSync(join(penstock.workspace, "runs")));
  expect((await listJobs())[0].last_run.status).toBe("running");
  expect((await penstock.runConnectionCli(["jobs", "run", id])).error).toBe("job_running");
  penstock.writeFile("go", "");
  expect((await firstRun).error).toBe("command_failed");
  expect(penstock.readFile("runs")).toMatch(/^\d{4}\n$/);
  expect((await listJobs())[0].last_run).toMatchObject({
    status: "command_failed",
    exit_code: 4,
    last_output: "from input\n",
    duration_ms: expect.any(Number),
  });
  expect((await runShell("connection jobs")).stdout).toMatch(/command_failed .* from input/);
});

test("a job with no output is displayed normally", async () => {
  await installCrontab("@daily true\n");
  const [{ id }] = await listJobs();
  const commands = [
    ["penstock", ["jobs", "run", "--workspace", "main", id]],
    ["penstock", ["jobs", "list"]],
    ["connection", ["jobs", id]],
  ] as const;
  for (const [program, args] of commands) {
    expect(await penstock.startProgram(program, [...args]).result).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\bok\b/),
    });
  }
});

test("a run whose broker was killed has the status interrupted", async () => {
  await installCrontab("@daily touch began; sleep 300\n");
  const runningJob = penstock.runConnectionCli(["jobs", "run", (await listJobs())[0].id]);
  await waitUntil("the job", () => existsSync(join(penstock.workspace, "began")));
  process.kill(await getBrokerPid(penstock), "SIGKILL");
  await runningJob;
  expect((await listJobs())[0].last_run.status).toBe("interrupted");
});

test("crontab warns about a command outside PATH and an environment secret", async () => {
  const settings = { host: "127.0.0.1", database: "d", user: "u" };
  await penstock.addConnection("shy", "pg", settings, undefined, ["--secret-env", "SHY_PASSWORD"]);
  const { code, stderr } = await installCrontab("@daily connection list\n");
  expect(code).toBe(0);
  expect(stderr).toContain("Write /usr/local/bin/connection");
  const fixArgs = stderr.match(/penstock (connections edit shy .*)/)![1].split(" ");
  expectSuccess(await penstock.runPenstockCli(fixArgs, { env: { SHY_PASSWORD: "secret" } }));
  expect((await installCrontab("@daily true\n")).stderr).not.toContain("shy");
});

test("doctor reports a missing crontab block, and a failed `crontab -l` overwrites nothing", async () => {
  await cron.writeCrontab(userCrontab);
  const { checks } = await penstock.runPenstockCli(["doctor"]);
  expect(checks).toContainEqual(
    expect.objectContaining({ check: "cron", status: "failed", fix: "penstock jobs sync" }),
  );
  expectSuccess(await penstock.runPenstockCli(["jobs", "sync"]));
  const syncedCrontab = await cron.readCrontab();
  expect(syncedCrontab).toContain("jobs run");

  const script = readFileSync(cron.crontabPath, "utf8");
  writeFileSync(
    cron.crontabPath,
    script.replace("\n", '\n[ "$1" = -l ] && echo unreadable >&2 && exit 1\n'),
  );
  expect((await installCrontab("@hourly false\n")).stderr).toContain("unreadable");
  writeFileSync(cron.crontabPath, script);
  expect(await cron.readCrontab()).toBe(syncedCrontab);
  expect((await listJobs())[0].command).toBe("true");
});

test("removing a workspace removes its jobs and cancels a running job", async () => {
  await installCrontab("@daily touch last; sleep 3000\n");
  const runningJob = penstock.runConnectionCli(["jobs", "run", (await listJobs())[0].id]);
  await waitUntil("the job", () => existsSync(join(penstock.workspace, "last")));
  expectSuccess(await penstock.runPenstockCli(["workspaces", "remove", "main"]));
  expect((await runningJob).error).toBe("cancelled");
  const queryAudit = (workspace: string) =>
    penstock.runPenstockCli(["audit", "--workspace", workspace]);
  expect((await queryAudit("main")).records[0]).toMatchObject({ outcome: "cancelled" });
  expect((await queryAudit("mian")).error).toBe("unknown_workspace");
  expect(await cron.readCrontab()).toBe(userCrontab);
});

test("crontab fails immediately if the host has no cron", async () => {
  const instanceWithoutCron = await Penstock.create({ PATH: "/nowhere" });
  expect(await installCrontab("@daily true\n", instanceWithoutCron)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no cron"),
  });
  await instanceWithoutCron.dispose();
});
