import { chownSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { buildDirectory, expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { runChecked, runProcess, getToolPath, waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";

let penstock: Penstock;
let mcp: McpClient;
beforeAll(async () => {
  penstock = await Penstock.create();
  mcp = await connectMcp(penstock);
});
afterAll(async () => {
  await mcp.close();
  await penstock.dispose();
});

describe("workspace_shell", () => {
  test("returns stdout, stderr and the exit code", async () => {
    expect(await mcp.runShell("pwd; echo é >&2; exit 3")).toMatchObject({
      success: false,
      exit_code: 3,
      stdout: "/workspace\n",
      stderr: "é\n",
      execution_time: expect.any(Number),
    });
    expect((await mcp.runShell("#".repeat(200_000))).error).toBe("limit_exceeded");
  });

  test("passes the command byte for byte to an unused sandbox", async () => {
    const text = ` \\n $x "é" \u0001\u007f\t\n${"long ".repeat(20_000)}\n\n`;
    expectSuccess(await mcp.runShell("touch /tmp/left"));
    const command = `ls /tmp; ls /proc/self/fd | xargs; printf %s '${text}' > exact`;
    expect(expectSuccess(await mcp.runShell(command)).stdout).toBe("0 1 2 3\n");
    expect(penstock.readFile("exact") === text).toBe(true);
  });

  test("keeps only a few idle sandboxes after a burst of commands", async () => {
    const countBrokerDescriptors = async () =>
      readdirSync(`/proc/${await getBrokerPid(penstock)}/fd`).length;
    const initialDescriptorCount = await countBrokerDescriptors();
    const barrierCommand =
      "mkdir -p met; mktemp -p met; until (($(ls met | wc -l) == 16)); do sleep 0.05; done";
    (await Promise.all(Array.from({ length: 16 }, () => mcp.runShell(barrierCommand)))).forEach(
      expectSuccess,
    );
    // Each idle sandbox holds about ten descriptors.
    expect(await countBrokerDescriptors()).toBeLessThan(initialDescriptorCount + 100);
  });

  test("a timeout preserves the output, and all processes exit with the command", async () => {
    const isLockFree = async () =>
      (await runProcess(["flock", "-n", join(penstock.workspace, "lock"), "true"])).code === 0;
    const detachCommand =
      "rm -f held; setsid flock lock sh -c 'touch held; sleep 300' &>/dev/null & until [ -e held ]; do sleep 0.05; done; echo begun";
    // The timeout increases until the command prints, which takes longer on a loaded machine.
    let timeout = 0;
    const result = await waitUntil("the command to print before its timeout", async () => {
      const attemptResult = await mcp.callTool("workspace_shell", {
        command: `${detachCommand}; sleep 300`,
        timeout: ++timeout,
      });
      return attemptResult.stdout && attemptResult;
    });
    expect(result).toMatchObject({ error: "timeout", timed_out: true, stdout: "begun\n" });
    await waitUntil("the lock", isLockFree);
    expectSuccess(await mcp.runShell(detachCommand));
    await waitUntil("the lock", isLockFree);
  });

  test("long output is truncated and saved in full, except for a single JSON document", async () => {
    for (const lineCount of [20_000, 900_000]) {
      const { stdout, stdout_path } = expectSuccess(await mcp.runShell(`seq ${lineCount}`));
      expect(stdout.length).toBeLessThanOrEqual(30_000);
      expect(stdout).toMatch(new RegExp(`^1\n2\n[^]*${stdout_path}[^]*\n${lineCount}\n$`));
      expect(
        penstock.readFile(stdout_path) ===
          Array.from({ length: lineCount }, (_, n) => `${n + 1}\n`).join(""),
      ).toBe(true);
    }
    expect(
      expectSuccess(await mcp.runShell(`python3 -c 'print("é" * 29_999)'`)).stdout,
    ).toHaveLength(30_000);
    const jsonResult = expectSuccess(await mcp.runShell(`python3 -c 'print(list(range(50_000)))'`));
    expect(JSON.parse(jsonResult.stdout)).toHaveLength(50_000);
    const quotesResult = expectSuccess(
      await mcp.runShell(String.raw`python3 -c 'print("[\"" + "\\\"" * 1_500_000 + "\"]")'`),
    );
    expect(JSON.parse(penstock.readFile(quotesResult.stdout_path))[0]).toHaveLength(1_500_000);
    expect((await mcp.runShell("yes")).error).toBe("limit_exceeded");
  });

  test("`penstock shell` is interactive on a terminal and blocks keyctl", async () => {
    const keyctlNumber = process.arch === "arm64" ? 219 : 250;
    penstock.writeFile(
      "keys.py",
      `import ctypes\nprint("keyctl", ctypes.CDLL(None).syscall(${keyctlNumber}, 0, -2, 1))`,
    );
    const ptyScript =
      "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    const { code, stdout } = await runProcess(
      [
        "python3",
        "-c",
        ptyScript,
        join(buildDirectory, "bin/penstock"),
        "shell",
        "--workspace",
        "main",
      ],
      { env: penstock.env, input: "echo flags=$-; python3 keys.py; exit 7\n" },
    );
    expect(code).toBe(7);
    expect(stdout).toMatch(/flags=\w*im/);
    expect(stdout).toContain("keyctl -1");
  });

  test("runs with memory and process limits for a non-root user", async () => {
    const instance = new Penstock();
    writeFileSync(
      join(instance.root, "limits.py"),
      `import mmap, threading
try:
    mmap.mmap(-1, 9 << 30, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
except OSError:
    print("memory")
threading.stack_size(1 << 16)
try:
    for _ in range(1100):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
except RuntimeError:
    print("processes")
`,
    );
    const script = `id -u; P=${buildDirectory}/bin/penstock; $P init main >/dev/null; cp limits.py main
      $P shell --json --timeout 150 -c 'connection list | grep -c DUCKDB; python3 limits.py; touch made'
      $P stop >/dev/null`;
    const dropPrivilegesCommand = [];
    if (process.getuid!() === 0) {
      chownSync(instance.root, 65534, 65534);
      // The build may be under /root, so only the needed directories are mounted for uid 65534.
      dropPrivilegesCommand.push(
        getToolPath("build", "bin/bwrap"),
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/root",
      );
      for (const directory of [buildDirectory, getToolPath("build", ".")])
        dropPrivilegesCommand.push("--dir", directory, "--ro-bind", directory, directory);
      dropPrivilegesCommand.push(
        ..."--cap-add ALL setpriv --reuid=65534 --regid=65534 --clear-groups".split(" "),
      );
    }
    const output = await runChecked([...dropPrivilegesCommand, "sh", "-c", script], {
      cwd: instance.root,
      env: instance.env,
    });
    const [uid, envelope] = output.split("\n");
    expect(uid).not.toBe("0");
    const expectedLimits = isSanitizedBuild ? "processes\n" : "memory\nprocesses\n";
    expect(expectSuccess(JSON.parse(envelope)).stdout).toBe(`1\n${expectedLimits}`);
    expect(existsSync(join(instance.workspace, "made"))).toBe(true);
    await instance.dispose();
  });

  test("without user namespaces, no command runs and doctor reports the fix", async () => {
    const instance = new Penstock();
    const script = `P=${buildDirectory}/bin/penstock; $P init main >/dev/null
      $P shell --json -c 'touch made'; $P doctor --json; $P stop >/dev/null`;
    const bwrapCommand = [
      getToolPath("build", "bin/bwrap"),
      ..."--dev-bind / / --unshare-user --disable-userns".split(" "),
    ];
    const output = await runChecked([...bwrapCommand, "sh", "-c", script], {
      cwd: instance.root,
      env: instance.env,
    });
    const [shell, doctor] = output
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(shell.error).toBe("sandbox_unavailable");
    expect(doctor.checks[0]).toMatchObject({
      status: "failed",
      fix: expect.stringContaining("user namespaces"),
    });
    expect(existsSync(join(instance.workspace, "made"))).toBe(false);
    await instance.dispose();
  });
});
