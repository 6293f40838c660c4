import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  getDebianEnvironment,
  runChecked,
  createTempDirectory,
  startProcess,
  stopProcess,
  getToolPath,
} from "../processes.ts";
import { buildSeccompFilter } from "../seccomp.ts";

/**
 * Debian's cron and crontab, in a mount namespace where the spool is private and the machine's own
 * crontabs are hidden. Pass `env` to Penstock.
 */
export function createPrivateCron() {
  const root = createTempDirectory("cron");
  for (const directory of ["bin", "spool/cron/crontabs", "pam", "run"]) {
    mkdirSync(join(root, directory), { recursive: true });
  }
  const pamRules = ["auth", "account", "session"].map((kind) => `${kind} required pam_permit.so\n`);
  writeFileSync(join(root, "pam/cron"), pamRules.join(""));
  // A user namespace forbids setgroups, so the seccomp filter makes it a successful no-op.
  writeFileSync(join(root, "filter"), buildSeccompFilter("setgroups", 0));
  writeFileSync(join(root, "empty"), "");
  const sandboxCommand = [
    getToolPath("build", "bin/bwrap"),
    "--unshare-user --uid 0 --gid 0 --cap-add ALL --die-with-parent --seccomp 9 --dev-bind / /",
    `--bind ${root}/spool /var/spool --bind ${root}/run /run --bind ${root}/pam /etc/pam.d`,
    existsSync("/etc/cron.d") ? "--tmpfs /etc/cron.d" : "",
    existsSync("/etc/crontab") ? `--bind ${root}/empty /etc/crontab` : "",
    `--setenv LD_LIBRARY_PATH ${getDebianEnvironment().LD_LIBRARY_PATH}`,
  ].join(" ");
  for (const [name, path] of Object.entries({
    cron: "usr/sbin/cron",
    crontab: "usr/bin/crontab",
  })) {
    const script = `#!/bin/sh\nexec ${sandboxCommand} ${getToolPath("debian", path)} "$@" 9<${root}/filter\n`;
    writeFileSync(join(root, "bin", name), script, { mode: 0o755 });
  }
  const env = { PATH: `${root}/bin:/usr/bin:/bin` };

  return {
    env,
    /** The program that Penstock finds as the host's `crontab`. */
    crontabPath: join(root, "bin/crontab"),
    readCrontab: () => runChecked([join(root, "bin/crontab"), "-l"], { env }),
    writeCrontab: (input: string) => runChecked([join(root, "bin/crontab"), "-"], { env, input }),
    /** Runs the cron daemon, as if after a reboot, until `callback` resolves. */
    async runWithDaemon(callback: () => Promise<unknown>) {
      rmSync(join(root, "run/crond.reboot"), { force: true });
      const daemon = startProcess([join(root, "bin/cron"), "-f"], { env });
      try {
        await callback();
      } finally {
        await stopProcess(daemon);
      }
    },
    dispose: () => rmSync(root, { recursive: true, force: true }),
  };
}
