import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import {
  runChecked,
  repositoryRoot,
  createTempDirectory,
  startProcess,
  type RunningProcess,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../support/processes.ts";
import { makeCertificates } from "../support/servers/certificates.ts";
import { MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";

const tempDirectory = createTempDirectory("package");
let caPath: string;
let postgres: Postgres;
let mysql: MysqlServer;
let namespaceProcess: RunningProcess;

// The installed programs run as a non-root user, in a mount namespace where empty directories hide
// the checkout and the build tool set.
beforeAll(async () => {
  const hideScript =
    'for directory; do mount -t tmpfs none "$directory" || exit; done; echo ready; exec sleep 3600';
  const hiddenDirectories = [getToolPath("build", "."), realpathSync(repositoryRoot)];
  namespaceProcess = startProcess(
    ["unshare", "--map-root-user", "--mount", "sh", "-c", hideScript, "sh", ...hiddenDirectories],
    {
      cwd: tempDirectory,
    },
  );
  await waitUntil("the directories to be hidden", () =>
    namespaceProcess.getOutput().includes("ready"),
  );

  const { ca, valid } = await makeCertificates(tempDirectory);
  caPath = ca;
  [postgres, mysql] = await Promise.all([
    Postgres.create({ tls: valid }),
    MysqlServer.start("mysql"),
  ]);
});
afterAll(async () => {
  await Promise.all([stopProcess(namespaceProcess), postgres.dispose(), mysql.stop()]);
  rmSync(tempDirectory, { recursive: true });
});

async function unpackTarball() {
  const tarball = (
    await runChecked([join(repositoryRoot, "scripts/package"), buildDirectory, tempDirectory])
  ).trim();
  const directory = join(tempDirectory, "moved elsewhere");
  mkdirSync(directory);
  await runChecked(["tar", "-xf", tarball, "-C", directory, "--strip-components=1"]);
  return directory;
}

async function runMakeInstall() {
  const makeCommand = [
    "make",
    "install",
    "--assume-old=build",
    `BUILD=${buildDirectory}`,
    "PREFIX=~/a prefix",
  ];
  await runChecked(makeCommand, {
    cwd: repositoryRoot,
    env: { PATH: "/usr/bin:/bin", HOME: tempDirectory },
  });
  return join(tempDirectory, "a prefix");
}

describe.each([
  { method: "the tarball", install: unpackTarball, isRelocatable: true },
  { method: "make install", install: runMakeInstall, isRelocatable: false },
])("$method", ({ install, isRelocatable }) => {
  let penstock: Penstock;
  beforeAll(async () => {
    penstock = new Penstock({ PENSTOCK_WORKSPACE: "main" });
    penstock.installDirectory = await install();
    penstock.commandPrefix = [
      ...[
        "nsenter",
        `--target=${namespaceProcess.pid}`,
        "--user",
        "--mount",
        "--preserve-credentials",
      ],
      ...["unshare", "--map-user=1234", "--map-group=1234"],
    ];
    expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace]));
  });
  afterAll(() => penstock.dispose());

  test("the checkout and the build tool set are inaccessible", async () => {
    const output = await runChecked([
      ...penstock.commandPrefix,
      "sh",
      "-c",
      'id -u; ls "$0"; ls "$1"',
      repositoryRoot,
      getToolPath("build", "."),
    ]);
    expect(output).toBe("1234\n");
  });

  test("the demo runs", async () => {
    expectSuccess(await penstock.runPenstockCli(["demo"]));
  });

  test("connects to PostgreSQL over verified TLS", async () => {
    const tls = { tls: "verify-full", tls_ca_file: caPath };
    await penstock.addConnection(
      "pg",
      "pg",
      { ...postgres.getSettings(), ...tls },
      postgres.password,
    );
    expect(
      await penstock.queryRows("pg", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"),
    ).toEqual([{ ssl: true }]);
  });

  test("connects to MySQL with a login that needs a client plugin", async () => {
    await penstock.addConnection("my", "mysql", mysql.settings, mysql.password);
    const pluginSql =
      "SELECT DISTINCT plugin FROM mysql.user WHERE concat(user, '@', host) = current_user()";
    expect(await penstock.queryRows("my", pluginSql)).toEqual([
      { plugin: "caching_sha2_password" },
    ]);
  });

  test("the sandbox runs `connection`", async () => {
    const result = await penstock.startProgram("penstock", ["shell", "-c", "pwd; connection list"])
      .result;
    expect(result).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^\/workspace\n[^]*DUCKDB/),
    });
  });

  test("the console is served", async () => {
    const { url } = expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"]));
    expect(await (await fetch(url)).text()).toContain("<title>Penstock");
  });

  test("every program and module resolves its shared libraries", async () => {
    const script = 'find "$0/libexec" -type f -not -path "*/commands/*" -exec ldd {} +';
    const lddOutput = await runChecked([
      ...penstock.commandPrefix,
      "sh",
      "-c",
      script,
      penstock.installDirectory,
    ]);
    expect(lddOutput).toContain("lib/penstock/libduckdb");
    expect(lddOutput).not.toContain("not found");
  });

  test("manual pages, completions, the service unit and the notices are installed", async () => {
    const shareDirectory = join(penstock.installDirectory, "share");
    expect(readFileSync(join(shareDirectory, "man/man1/connection.1"), "utf8")).toContain(
      "\\-\\-sample\\-rows",
    );
    expect(
      readFileSync(join(shareDirectory, "doc/penstock/THIRD_PARTY_NOTICES.txt"), "utf8"),
    ).toMatch(/libduckdb[^]*GCC RUNTIME LIBRARY EXCEPTION[^]*\nreact /);
    expect(existsSync(join(shareDirectory, "doc/penstock/LICENSE"))).toBe(true);
    const program = isRelocatable ? "penstock" : `"${penstock.installDirectory}/bin/penstock"`;
    expect(readFileSync(join(shareDirectory, "systemd/user/penstock.service"), "utf8")).toContain(
      `\nExecStart=${program} serve\n`,
    );
    expect(readFileSync(join(shareDirectory, "applications/penstock.desktop"), "utf8")).toContain(
      `\nExec=${program} ui\n`,
    );
    const completionScript =
      'source "$0"; COMP_WORDS=(penstock connections add --secret-st); COMP_CWORD=3; _penstock penstock --secret-st; echo "${COMPREPLY[@]}"';
    expect(
      await runChecked([
        "bash",
        "-c",
        completionScript,
        join(shareDirectory, "bash-completion/completions/penstock"),
      ]),
    ).toBe("--secret-stdin --secret-store\n");
  });
});
