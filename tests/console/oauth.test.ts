import { createHash } from "node:crypto";
import { OAuth2Server } from "oauth2-mock-server";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser, openTab, signInTab, type Tab, ConsoleClient } from "../support/console.ts";
import { FakeSalesforce } from "../support/fakes/salesforce.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { startKeyring } from "../support/servers/keyring.ts";

const provider = new OAuth2Server();
const org = new FakeSalesforce();
const clientSecret = "marker-Client-5d20";
const authorizationRequests: Record<string, string>[] = [];
const tokenRequests: Record<string, string>[] = [];
const refreshTokens: string[] = [];
let isRevoked = false;
let keyring: Awaited<ReturnType<typeof startKeyring>>;
let penstock: Penstock, browser: Browser, tab: Tab, origin: string;

const getField = (name: string) => tab.getByRole("textbox", { name, exact: true });
const getButton = (name: string) => tab.getByRole("button", { name, exact: true });

beforeAll(async () => {
  await provider.issuer.keys.generate("RS256");
  [keyring] = await Promise.all([startKeyring(), org.start(), provider.start(0, "127.0.0.1")]);
  provider.service.on("beforeAuthorizeRedirect", (_redirect, request) =>
    authorizationRequests.push({ ...request.query }),
  );
  provider.service.on("beforeResponse", (response, { body }) => {
    tokenRequests.push({ ...body });
    // The mock accepts any refresh token, so this handler rejects all but the latest.
    if (
      body.grant_type === "refresh_token" &&
      (isRevoked || body.refresh_token !== refreshTokens.at(-1))
    ) {
      return Object.assign(response, { statusCode: 400, body: { error: "invalid_grant" } });
    }
    refreshTokens.push(response.body.refresh_token);
    Object.assign(response.body, {
      access_token: org.oauthServer.issueAccessToken("api"),
      instance_url: org.url,
    });
  });
  penstock = await Penstock.create(keyring.env);
  browser = await launchBrowser(penstock.root);
  tab = await openTab(browser);
  origin = await signInTab(penstock, tab);
});
afterAll(async () => {
  await browser?.close();
  await penstock?.dispose();
  await Promise.all([keyring?.stop(), org.stop(), provider.stop()]);
});

test("a user authorizes with PKCE and state, and the refresh token is stored in the keyring", async () => {
  const { url, workflow_type } = expectSuccess(
    await penstock.runConnectionCli(["add", "--type", "salesforce"]),
  );
  expect(workflow_type).toBe("oauth");
  await tab.goto(url);
  await getField("Display name").fill("CRM");
  await tab.getByRole("combobox", { name: "Environment" }).click();
  await tab.getByRole("option", { name: "Staging" }).click();
  await getField("Client id").fill("our-client");
  await tab.getByLabel("Client secret").fill(clientSecret);
  await getButton("Advanced").click();
  const providerUrl = `http://127.0.0.1:${provider.address().port}`;
  await getField("My Domain URL").fill(providerUrl);
  await getField("Authorize URL").fill(`${providerUrl}/authorize`);
  await getField("Token URL").fill(`${providerUrl}/token`);
  await tab.getByRole("checkbox", { name: "main" }).check();
  const redirectUri = await tab
    .getByRole("group", { name: "Redirect URI to register" })
    .innerText();
  await getButton("Save and authorize").click();
  await tab.getByText("crm is authorized.").waitFor();

  expect(authorizationRequests).toEqual([
    expect.objectContaining({
      client_id: "our-client",
      redirect_uri: redirectUri,
      state: expect.stringMatching(/.{32}/),
      code_challenge_method: "S256",
      code_challenge: createHash("sha256")
        .update(tokenRequests[0].code_verifier)
        .digest("base64url"),
    }),
  ]);
  expect(tokenRequests[0]).toMatchObject({
    client_secret: clientSecret,
    redirect_uri: redirectUri,
  });
  expect((await keyring.listSecrets()).sort()).toEqual([clientSecret, refreshTokens[0]].sort());
  expectSuccess(await penstock.runConnectionCli(["test", "crm"]));
});

test("an expired grant returns a reconnect_url, at which a user reauthorizes", async () => {
  isRevoked = true;
  org.oauthServer.expireAccessTokens();
  const failure = await penstock.runQuery("crm", "SELECT Id FROM Account");
  expect(failure.error).toBe("reconnect_required");
  expect(failure.next_actions.join()).toContain(failure.reconnect_url);

  isRevoked = false;
  await tab.goto(failure.reconnect_url);
  await getButton("Authorize").click();
  await tab.getByText("crm is authorized.").waitFor();
  expectSuccess(await penstock.runConnectionCli(["test", "crm"]));
  expect((await keyring.listSecrets()).sort()).toEqual([clientSecret, refreshTokens.at(-1)].sort());
});

test("an access_denied error from the provider is displayed and keeps the existing grant", async () => {
  provider.service.once("beforeAuthorizeRedirect", ({ url }) => {
    url.searchParams.delete("code");
    url.searchParams.set("error", "access_denied");
  });
  await getButton("Authorize").click();
  await tab.getByText("The provider did not grant access: access_denied").waitFor();
  expectSuccess(await penstock.runConnectionCli(["test", "crm"]));
});

test("a callback is single-use and bound to the initiating user and the connection's settings", async () => {
  const initiator = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
  const otherAdmin = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["users", "add", "other", "--role", "admin"])),
  );
  const fetchCallbackParams = async () => {
    const { url } = expectSuccess(
      await initiator.callOperation("oauth.begin", { connection: "crm" }),
    );
    const callbackUrl = (await fetch(url, { redirect: "manual" })).headers.get("location")!;
    return Object.fromEntries(new URL(callbackUrl).searchParams);
  };
  const firstCallback = await fetchCallbackParams();
  expect(
    (await initiator.callOperation("oauth.finish", { ...firstCallback, state: "another" })).error,
  ).toBe("forbidden");
  expect((await otherAdmin.callOperation("oauth.finish", firstCallback)).error).toBe("forbidden");
  expectSuccess(await initiator.callOperation("oauth.finish", firstCallback));
  expect((await initiator.callOperation("oauth.finish", firstCallback)).error).toBe("forbidden");

  const secondCallback = await fetchCallbackParams();
  expectSuccess(
    await otherAdmin.callOperation("connections.edit", {
      connection: "crm",
      settings: { token_url: `${org.url}/token` },
    }),
  );
  expect((await initiator.callOperation("oauth.finish", secondCallback)).message).toContain(
    "changed during the authorization",
  );
  expect(org.findRequests(/token/)).toEqual([]);
});

test("the browser received no secret", async () => {
  const responseBodies = (await Promise.all(tab.responseBodies)).join();
  expect(responseBodies).toContain(origin.replace("127.0.0.1", "localhost"));
  for (const secret of [clientSecret, tokenRequests[0].code_verifier, ...refreshTokens]) {
    expect(responseBodies).not.toContain(secret);
  }
  expect(tab.pageErrors).toEqual([]);
});
