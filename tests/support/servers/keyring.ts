import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  getDebianEnvironment,
  runChecked,
  runProcess,
  createTempDirectory,
  startProcess,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../processes.ts";

/** Starts an unlocked GNOME keyring on a private session bus. Pass `env` to Penstock. */
export async function startKeyring() {
  const root = createTempDirectory("keyring");
  mkdirSync(join(root, "run"), { mode: 0o700 });
  const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${root}/bus` };
  const options = {
    env: { ...getDebianEnvironment(), ...env, HOME: root, XDG_RUNTIME_DIR: join(root, "run") },
  };
  writeFileSync(
    join(root, "bus.conf"),
    `<busconfig><type>session</type><listen>${env.DBUS_SESSION_BUS_ADDRESS}</listen>
     <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
     </busconfig>`,
  );
  const bus = startProcess(
    [
      getToolPath("debian", "usr/bin/dbus-daemon"),
      `--config-file=${root}/bus.conf`,
      "--print-address",
    ],
    options,
  );
  await waitUntil("the session bus", () => bus.getOutput().includes("unix:"));
  const daemon = startProcess(
    [
      getToolPath("debian", "usr/bin/gnome-keyring-daemon"),
      "--foreground",
      "--unlock",
      "--components=secrets",
    ],
    { ...options, input: "keyring password" },
  );
  const secretTool = getToolPath("debian", "usr/bin/secret-tool");
  await waitUntil("the keyring", () =>
    runChecked([secretTool, "store", "--label=ready", "ready", "yes"], {
      ...options,
      input: "yes",
    }).then(() => true),
  );

  return {
    env,
    /** Returns the secrets that Penstock has stored, as read by `secret-tool`. */
    async listSecrets() {
      const { stdout } = await runProcess(
        [secretTool, "search", "--all", "xdg:schema", "dev.penstock.Credential"],
        options,
      );
      return [...stdout.matchAll(/^secret = (.*)$/gm)].map((match) => match[1]);
    },
    async stop() {
      await stopProcess(daemon);
      await stopProcess(bus);
      rmSync(root, { recursive: true, force: true });
    },
  };
}
