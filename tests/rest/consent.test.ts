import { afterAll, beforeAll, expect, test } from "vitest";
import { ConsoleClient } from "../support/console.ts";
import { FakeGoogleDrive } from "../support/fakes/google-drive.ts";
import { FakeOneDrive } from "../support/fakes/onedrive.ts";
import { FakeSalesforce } from "../support/fakes/salesforce.ts";
import {
  GoogleOAuthServer,
  MicrosoftOAuthServer,
  type OAuthServer,
} from "../support/fakes/oauth-server.ts";
import { expectSuccess, Penstock, type Settings } from "../support/penstock.ts";

// Each provider requires its own parameters to issue a refresh token.
const google = new GoogleOAuthServer();
const microsoft = new MicrosoftOAuthServer();
const drive = new FakeGoogleDrive(google);
const onedrive = new FakeOneDrive(microsoft);
const org = new FakeSalesforce();
const fakes = [google, microsoft, drive, onedrive, org];
let penstock: Penstock;
let consoleClient: ConsoleClient;

beforeAll(async () => {
  await Promise.all(fakes.map((fake) => fake.start()));
  penstock = await Penstock.create();
  consoleClient = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
});
afterAll(async () => {
  await penstock?.dispose();
  await Promise.all(fakes.map((fake) => fake.stop()));
});

/** Adds and authorizes a connection, asserts that it works, and returns the requested scope. */
async function authorizeConnection(
  name: string,
  type: string,
  oauthServer: OAuthServer,
  settings: Settings,
) {
  await penstock.addConnection(
    name,
    type,
    { ...settings, client_id: oauthServer.clientId },
    oauthServer.clientSecret,
  );
  expect((await penstock.runConnectionCli(["test", name])).error).toBe("reconnect_required");
  const url = new URL(
    expectSuccess(await consoleClient.callOperation("oauth.begin", { connection: name })).url,
  );
  expect(url.origin).toBe(oauthServer.url);
  const redirectUrl = new URL((await fetch(url, { redirect: "manual" })).headers.get("location")!);
  expectSuccess(
    await consoleClient.callOperation("oauth.finish", Object.fromEntries(redirectUrl.searchParams)),
  );
  expectSuccess(await penstock.runConnectionCli(["test", name]));
  return url.searchParams.get("scope");
}

test("requests Google's read-only scope unless access is read_write", async () => {
  const settings = {
    api_url: drive.url,
    authorize_url: google.authorizeUrl,
    token_url: google.tokenUrl,
  };
  expect(await authorizeConnection("g1", "google_drive", google, settings)).toMatch(
    /drive\.readonly$/,
  );
  expect(
    await authorizeConnection("g2", "google_drive", google, { ...settings, access: "read_write" }),
  ).toMatch(/drive$/);
});

test("requests the minimal Microsoft scope for the drive", async () => {
  const settings = {
    api_url: `${onedrive.url}/v1.0`,
    login_url: microsoft.url,
    tenant_id: microsoft.tenant,
  };
  expect(await authorizeConnection("m1", "onedrive", microsoft, settings)).toMatch(
    /\/Files\.Read$/,
  );
  const sharedDriveSettings = { ...settings, access: "read_write", drive_id: onedrive.driveId };
  expect(await authorizeConnection("m2", "onedrive", microsoft, sharedDriveSettings)).toMatch(
    /\/Files\.ReadWrite\.All$/,
  );
});

test("requests Salesforce's API scope, and uses the returned instance URL", async () => {
  expect(await authorizeConnection("crm", "salesforce", org.oauthServer, org.settings)).toBe(
    "api refresh_token",
  );
});
