import { once } from "node:events";
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { release } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath, waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { startKeyring } from "../support/servers/keyring.ts";

const marker = "marker-5e1f";
let penstock: Penstock;
let mcp: McpClient;
let keyring: Awaited<ReturnType<typeof startKeyring>>;
const cron = createPrivateCron();
let connectionCount = 0;
const listener = createServer((socket) => (connectionCount++, socket.destroy()));
let port: number;
let privateFiles: string[];

const runGit = (directory: string, ...args: string[]) =>
  runChecked(["git", "-C", directory, ...args], { env: penstock.env });

async function createWorkspace(name: string) {
  const path = join(penstock.root, name);
  expectSuccess(await penstock.runPenstockCli(["init", path]));
  const runShell = (command: string) =>
    penstock.runPenstockCli(["shell", "--workspace", name, "-c", command]);
  return { path, runShell };
}

beforeAll(async () => {
  keyring = await startKeyring();
  port = await once(listener.listen(0, "127.0.0.1"), "listening").then(
    () => (listener.address() as AddressInfo).port,
  );
  penstock = await Penstock.create({ ...keyring.env, ...cron.env, BROKER_ONLY: marker });
  const settings = { host: "127.0.0.1", port, database: "d", user: "u" };
  await penstock.addConnection("filed", "pg", settings, marker, ["--secret-store", "file"]);
  await penstock.addConnection("kept", "pg", settings, marker, ["--secret-store", "keyring"]);
  const otherWorkspace = await createWorkspace("other");
  writeFileSync(join(otherWorkspace.path, "private.csv"), marker);
  const secretsDirectory = join(penstock.home, "secrets");
  privateFiles = [
    join(penstock.home, "catalog.sqlite"),
    join(secretsDirectory, readdirSync(secretsDirectory)[0]),
    join(otherWorkspace.path, "private.csv"),
    `/proc/${await getBrokerPid(penstock)}/environ`,
  ];
  mcp = await connectMcp(penstock);
});

afterAll(async () => {
  await mcp.close();
  await penstock.dispose();
  await keyring.stop();
  listener.close();
  cron.dispose();
});

describe("isolation", () => {
  /**
   * Writes probe.py, which prints the names of the targets it can access. Returns all target names.
   */
  function writeProbeScript() {
    const runDirectory = join(penstock.home, "run");
    const sockets = [
      keyring.env.DBUS_SESSION_BUS_ADDRESS.replace("unix:path=", ""),
      ...readdirSync(runDirectory, { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".sock"))
        .map((name) => join(runDirectory, name)),
    ];
    penstock.writeFile(
      "probe.py",
      `import json, os, socket
attempts = {path: lambda path=path: open(path, "rb").read() for path in ${JSON.stringify(privateFiles)}}
for path in ${JSON.stringify(sockets)}:
    attempts[path] = lambda path=path: socket.socket(socket.AF_UNIX).connect(path)
attempts["listener"] = lambda: socket.create_connection(("127.0.0.1", ${port}))
reached = ["variable"] if "BROKER_ONLY" in os.environ else []
for name, attempt in attempts.items():
    try:
        attempt()
        reached.append(name)
    except OSError:
        pass
print(json.dumps(reached))
`,
    );
    return ["variable", ...privateFiles, ...sockets, "listener"];
  }

  test("the shell and a job can access none of the targets that the host can", async () => {
    const targets = writeProbeScript();
    const options = { cwd: penstock.workspace, env: penstock.env };
    expect(JSON.parse(await runChecked(["python3", "probe.py"], options))).toEqual(targets);

    expect(expectSuccess(await mcp.runShell("python3 probe.py")).stdout).toBe("[]\n");
    const terminalResult = await penstock.startProgram("penstock", [
      "shell",
      "--workspace",
      "main",
      "-c",
      "python3 probe.py",
    ]).result;
    expect(terminalResult.stdout).toBe("[]\n");
    expectSuccess(await mcp.runShell("echo '@daily python3 probe.py' | crontab -"));
    const [job] = (await penstock.runConnectionCli(["jobs"])).jobs;
    expect(
      expectSuccess(await penstock.runConnectionCli(["jobs", "run", job.id])).last_output,
    ).toBe("[]\n");

    const sandboxResult = expectSuccess(
      await mcp.runShell(
        "cat /proc/[0-9]*/environ; ls /proc/self/fd/; command -v penstock || true",
      ),
    );
    expect(sandboxResult.stdout).not.toMatch(/marker|PENSTOCK|DBUS/);
    expect(sandboxResult.stdout.split("\0").at(-1)).toBe("0\n1\n2\n3\n");
  });

  test("DUCKDB SQL cannot read private files, sockets or URLs", async () => {
    const initialConnectionCount = connectionCount;
    const outsidePaths = [
      ...privateFiles,
      join(penstock.home, "run/operator.sock"),
      keyring.env.DBUS_SESSION_BUS_ADDRESS.replace("unix:path=", ""),
      "../other/private.csv",
      `http://127.0.0.1:${port}/x.csv`,
    ];
    const readBlob = (path: string) =>
      penstock.runQuery("DUCKDB", `SELECT size FROM read_blob('${path}')`);
    expect(expectSuccess(await readBlob("README.md")).row_count).toBe(1);
    for (const path of outsidePaths) expect((await readBlob(path)).success, path).toBe(false);
    expect(connectionCount).toBe(initialConnectionCount);
  });

  test("the workspace socket rejects operator operations and nested shells", async () => {
    penstock.writeFile(
      "ask.py",
      `import json, socket
for operation in ["connections.list", "tokens.create", "shell", "list"]:
    s = socket.socket(socket.AF_UNIX)
    s.connect("/run/penstock/workspace.sock")
    request = {"protocol": 1, "operation": operation, "arguments": {"command": "true"}}
    s.sendall(json.dumps(request).encode() + b"\\n")
    print(json.loads(s.makefile().readline()).get("error"))
`,
    );
    expect(expectSuccess(await mcp.runShell("python3 ask.py")).stdout).toBe(
      "forbidden\nforbidden\nforbidden\nNone\n",
    );
  });

  test("--network on grants network access only", async () => {
    writeProbeScript();
    expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--network", "on"]));
    expect(expectSuccess(await mcp.runShell("python3 probe.py")).stdout).toBe('["listener"]\n');
    // Kernels before 6.12 cannot scope abstract sockets.
    if (release().localeCompare("6.12", "en", { numeric: true }) >= 0) {
      const name = `penstock-test-${port}`;
      const abstractServer = createServer().listen(`\0${name}`);
      await once(abstractServer, "listening");
      const connectResult = await mcp.runShell(
        `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("\\0${name}")'`,
      );
      expect(connectResult.stderr).toContain("PermissionError");
      abstractServer.close();
    }
    expectSuccess(
      await penstock.runPenstockCli(["workspaces", "edit", "main", "--network", "off"]),
    );
  });

  test("no operation follows a symlink out of the workspace", async () => {
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    writeFileSync(join(outsideDirectory, "q.sql"), `SELECT '${marker}'`);
    expectSuccess(
      await mcp.runShell(`ln -s ${outsideDirectory} out; ln -s ../outside/q.sql q.sql; ln -s ${outsideDirectory}/new.csv dangling.csv
      ln -s .penstock state; rm -r connections/DUCKDB/metadata; ln -s ${outsideDirectory} connections/DUCKDB/metadata`),
    );
    const failures = [
      await mcp.callTool("read_file", { path: "q.sql" }),
      await mcp.callTool("read_file", { path: "../outside/q.sql" }),
      await mcp.callTool("data_query", { connection_name: "DUCKDB", query_file: "out/q.sql" }),
      await penstock.runConnectionCli(["crontab", "q.sql"]),
      await penstock.runConnectionCli(["edit-context", "filed", "q.sql"]),
      await penstock.runConnectionCli(["describe", "DUCKDB"]),
    ];
    for (const path of ["out/new.txt", "q.sql", "dangling.csv", "state/x", ".git/config"]) {
      failures.push(await mcp.callTool("write_file", { path, content: "x" }));
    }
    expect(failures.map(({ error }) => error)).toEqual(
      failures.map(() => "path_outside_workspace"),
    );
    for (const sql of [
      "FROM read_text('q.sql')",
      "COPY (SELECT 1) TO 'dangling.csv'",
      "COPY (SELECT 1) TO 'out/x.csv'",
    ]) {
      expect(JSON.stringify(await penstock.runQuery("DUCKDB", sql))).not.toContain(marker);
    }
    expect(readdirSync(outsideDirectory)).toEqual(["q.sql"]);
    expect(readFileSync(join(outsideDirectory, "q.sql"), "utf8")).toContain(marker);
  });
});

describe("git", () => {
  const buildSuccessReportScript = (commands: string[]) =>
    commands.map((command) => `(${command}) 2>/dev/null && echo "${command}"`).join("\n") +
    "\ntrue";

  test("commits succeed, while hooks, git config and .penstock are read-only", async () => {
    const { path, runShell } = await createWorkspace("repository");
    await runGit(path, "init", "-q");
    writeFileSync(join(path, ".git/penstock-agent-commits"), "");
    const config = readFileSync(join(path, ".git/config"), "utf8");
    const modifications = [
      "git config core.pager x",
      "echo x >> .git/config",
      "touch .git/hooks/pre-commit",
      "mv .git/hooks .git/old",
      "echo .. > .git/commondir",
      "ln .git/config linked",
      "mv .git moved",
      "mv .penstock moved",
      "touch .penstock/x",
      "touch /usr/x /etc/x /x /dev/x",
    ];
    expect(expectSuccess(await runShell(buildSuccessReportScript(modifications))).stdout).toBe("");
    expectSuccess(await runShell("git add -A && git commit -qm first"));
    expect(await runGit(path, "log", "--format=%an %s")).toBe("Penstock agent first\n");
    expect(readFileSync(join(path, ".git/config"), "utf8")).toBe(config);
    // libgit2 treats only "./" as relative to .git, and otherwise finds no repository.
    expect(readFileSync(join(path, ".git/commondir"), "utf8")).toBe("./\n");
  });

  test("by default, a git config that the host replaces during a command stays read-only", async () => {
    const path = join(penstock.root, "replaced");
    expectSuccess(await penstock.runPenstockCli(["init", path]));
    await runGit(path, "init", "-q");
    const script = `echo ready; until [ -e go ]; do sleep 0.05; done
      echo x >> .git/config || echo refused; touch .git/penstock-agent-commits || echo refused`;
    const shell = penstock.startProgram("penstock", [
      "shell",
      "--workspace",
      "replaced",
      "-c",
      script,
    ]);
    await waitUntil("the shell", () => shell.getOutput().includes("ready"));
    await runGit(path, "config", "user.name", "someone");
    writeFileSync(join(path, "go"), "");
    expect((await shell.result).stdout).toBe("ready\nrefused\nrefused\n");
  });

  test("host changes between two commands are applied to the second command's mounts", async () => {
    const { path, runShell } = await createWorkspace("changing");
    const optInPath = join(path, ".git/penstock-agent-commits");
    const listSuccessfulWrites = async () =>
      expectSuccess(await runShell(buildSuccessReportScript(["touch .git/x", "touch .git/config"])))
        .stdout;
    await runGit(path, "init", "-q");
    expect(await listSuccessfulWrites()).toBe("");
    writeFileSync(optInPath, "");
    expect(await listSuccessfulWrites()).toBe("touch .git/x\n");
    await runGit(path, "config", "user.name", "someone");
    expect(await listSuccessfulWrites()).toBe("touch .git/x\n");
    rmSync(optInPath);
    expect(await listSuccessfulWrites()).toBe("");
    rmSync(join(path, ".git"), { recursive: true });
    await runGit(path, "init", "-q");
    expect(await listSuccessfulWrites()).toBe("");
  });

  test("the empty .git placeholder breaks neither an enclosing repository nor git init", async () => {
    const { path, runShell } = await createWorkspace("inner");
    const outerRepository = join(penstock.root, "outer");
    expectSuccess(await runShell("echo x > made.txt"));
    cpSync(path, join(outerRepository, "inner"), { recursive: true });
    expect(readdirSync(join(outerRepository, "inner/.git"))).toEqual([]);
    await runGit(outerRepository, "init", "-q");
    await runGit(join(outerRepository, "inner"), "add", "made.txt");
    expect(await runGit(outerRepository, "ls-files")).toBe("inner/made.txt\n");

    await runGit(path, "init", "-q");
    expect(expectSuccess(await runShell("git status --short made.txt")).stdout).toBe(
      "?? made.txt\n",
    );
  });

  test("a missing .git or a .git file cannot be created or modified, and a .git symlink is rejected", async () => {
    const { path, runShell } = await createWorkspace("plain");
    const modifications = buildSuccessReportScript([
      "git init -q",
      "rm -r .git",
      "echo gitdir: x > .git",
    ]);
    expect(expectSuccess(await runShell(modifications)).stdout).toBe("");
    rmSync(join(path, ".git"), { recursive: true });
    writeFileSync(join(path, ".git"), "gitdir: ../elsewhere\n");
    expect(expectSuccess(await runShell(modifications)).stdout).toBe("");
    rmSync(join(path, ".git"));
    symlinkSync(penstock.home, join(path, ".git"));
    expect((await runShell("ls .git/")).error).toBe("sandbox_unavailable");
  });
});

test("the sandbox's /etc has the files that matplotlib and R need, except R's site settings", async () => {
  const etcDirectory = join(penstock.root, "etc");
  mkdirSync(join(etcDirectory, "R"), { recursive: true });
  for (const name of ["matplotlibrc", "R/ldpaths", "R/Renviron", "R/Renviron.site"]) {
    writeFileSync(join(etcDirectory, name), `${name}\n`);
  }
  const bwrapCommand = [
    getToolPath("build", "bin/bwrap"),
    "--dev-bind",
    "/",
    "/",
    "--bind",
    etcDirectory,
    "/etc",
  ];
  const shellCommand = [join(buildDirectory, "bin/penstock"), "shell", "--workspace", "main", "-c"];
  expect(
    await runChecked([...bwrapCommand, ...shellCommand, "cat /etc/matplotlibrc /etc/R/*"], {
      env: penstock.env,
    }),
  ).toBe("matplotlibrc\nR/Renviron\nR/ldpaths\n");
});
