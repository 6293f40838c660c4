import {
  Accordion,
  Alert,
  Badge,
  Button,
  Checkbox,
  Group,
  Select,
  SimpleGrid,
  Stack,
  Switch,
  Text,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { useOperationQuery } from "../api.ts";
import { CopyableCodeBlock } from "../components/controls.tsx";
import { QueryBoundary } from "../components/feedback.tsx";
import { Section } from "../components/layout.tsx";
import { OwnerSelect } from "../components/OwnerSelect.tsx";
import { SearchSelect } from "../components/SearchSelect.tsx";
import { formatSentenceCase } from "../format.ts";
import { IconKey } from "../icons.ts";
import type { ConnectionInfo, ConnectorInfo, SettingInfo } from "../operations.generated.ts";
import {
  ConnectionStringField,
  isConnectionString,
  useConnectionStringParser,
} from "./ConnectionStringField.tsx";
import { SecretField, SettingField } from "./fields.tsx";
import { categories, environments, grantDescriptions, useConnectors } from "./model.ts";
import { RuleHistory } from "./RuleHistory.tsx";
import type { Draft } from "./useDraft.ts";

type FormProps = { connector: ConnectorInfo; savedConnection?: ConnectionInfo; draft: Draft };

const twoColumnLayout = { base: 1, xs: 2 };

export function GeneralSection({
  connector,
  savedConnection,
  draft: { values, setValues },
}: FormProps) {
  const connectors = useConnectors().data?.types ?? [connector];
  const [searchParams, setSearchParams] = useSearchParams();
  return (
    <Section title="General">
      <SimpleGrid cols={twoColumnLayout}>
        <TextInput
          label="Display name"
          required={!savedConnection}
          value={values.display_name}
          onChange={({ target }) => setValues({ display_name: target.value })}
        />
        <TextInput
          label="Name"
          description="What agents call it."
          required
          classNames={{ input: "mono" }}
          value={values.name}
          onChange={({ target }) => setValues({ name: target.value })}
        />
        <Select
          label="Provider"
          disabled={!!savedConnection}
          value={connector.type}
          onChange={(type) =>
            type &&
            setSearchParams({ ...Object.fromEntries(searchParams), type }, { replace: true })
          }
          data={Object.entries(categories).map(([category, { title }]) => ({
            group: title,
            items: connectors
              .filter((candidate) => candidate.category === category)
              .map(({ type, label }) => ({ value: type, label })),
          }))}
        />
        <SearchSelect
          label="Environment"
          placeholder="Choose"
          description="Agents can never use production."
          required
          options={environments.map((value) => ({ value, label: formatSentenceCase(value) }))}
          value={values.environment}
          onChange={(environment) => setValues({ environment })}
        />
      </SimpleGrid>
    </Section>
  );
}

type SettingFieldsProps = FormProps & {
  settings: SettingInfo[];
  requiredSecretName?: string;
  onConnectionString?: (text: string) => void;
};

function SettingFields({
  savedConnection,
  draft,
  settings,
  requiredSecretName,
  onConnectionString,
}: SettingFieldsProps) {
  const plainSettings = settings.filter(({ kind }) => kind !== "secret");
  const secretSettings = settings.filter(({ kind }) => kind === "secret");
  return (
    <Stack>
      {plainSettings.length > 0 && (
        <SimpleGrid cols={plainSettings.length > 1 ? twoColumnLayout : 1}>
          {plainSettings.map((setting) => (
            <SettingField
              key={setting.name}
              setting={setting}
              value={draft.settings[setting.name] ?? ""}
              onChange={(value) =>
                onConnectionString && isConnectionString(setting.name, value)
                  ? onConnectionString(value)
                  : draft.setSettings({ [setting.name]: value })
              }
            />
          ))}
        </SimpleGrid>
      )}
      {secretSettings.map((setting) => (
        <SecretField
          key={setting.name}
          setting={setting}
          required={setting.name === requiredSecretName}
          savedCredential={savedConnection?.credentials[setting.name]}
          change={draft.secrets[setting.name]}
          onChange={(change) => draft.setSecret(setting.name, change)}
        />
      ))}
    </Stack>
  );
}

function OAuthSection({ savedConnection }: { savedConnection?: ConnectionInfo }) {
  const redirectUriQuery = useOperationQuery("oauth.redirect_uri", {});
  const refreshToken = savedConnection?.credentials.refresh_token;
  return (
    <Section
      title="Sign in at the provider"
      description="To act as a person, register an application with the provider, enter its client id above, and choose Authorize."
      actions={
        <Badge color={refreshToken ? "teal" : "gray"}>
          {refreshToken ? "Authorized" : "Not authorized"}
        </Badge>
      }
    >
      <QueryBoundary query={redirectUriQuery}>
        {({ redirect_uri }) => (
          <CopyableCodeBlock label="Redirect URI to register" text={redirect_uri} />
        )}
      </QueryBoundary>
    </Section>
  );
}

export function DetailsSection(props: FormProps) {
  const { connector, savedConnection, draft } = props;
  const parser = useConnectionStringParser(connector, draft.settings, draft.setSettings);
  const { hadPassword } = parser;
  const hasConnectionString = connector.url_schemes.length > 0;
  // `refresh_token` has no input, because the OAuth flow sets it.
  const settings = connector.settings.filter(
    ({ name }) => !connector.oauth || name !== "refresh_token",
  );
  const groups = Map.groupBy(settings, ({ group }) => group);
  const ungroupedSettings = groups.get("") ?? [];
  const secretSettings = ungroupedSettings.filter(({ kind }) => kind === "secret");
  const plainSettings = ungroupedSettings.filter(({ kind }) => kind !== "secret");
  groups.delete("");
  const hasValue = ({ name }: SettingInfo) =>
    draft.settings[name] || savedConnection?.credentials[name];

  return (
    <>
      <Section title="Details">
        {hasConnectionString && (
          <ConnectionStringField connector={connector} settings={draft.settings} parser={parser} />
        )}
        {hadPassword && (
          <Alert color="yellow" icon={<IconKey />} title="The password was removed from the string">
            Enter it under Credential, so that it goes to the secret store and nowhere else.
          </Alert>
        )}
        <SettingFields
          {...props}
          settings={plainSettings}
          onConnectionString={hasConnectionString ? parser.parseText : undefined}
        />
      </Section>
      {secretSettings.length > 0 && (
        <Section
          title="Credential"
          description="Once saved, a secret is never shown again, to you or to an agent."
        >
          <SettingFields
            {...props}
            settings={secretSettings}
            requiredSecretName={hadPassword ? secretSettings[0]?.name : undefined}
          />
        </Section>
      )}
      {draft.usesOAuth && <OAuthSection savedConnection={savedConnection} />}
      <Accordion multiple variant="contained" className="contained-accordion" order={2}>
        {[...groups].map(([group, groupSettings]) => (
          <Accordion.Item key={group} value={group}>
            <Accordion.Control>
              <Group gap="xs" component="span" fz="sm" fw={600}>
                {group}
                {groupSettings.some(hasValue) && <Badge component="span">Set</Badge>}
              </Group>
            </Accordion.Control>
            <Accordion.Panel>
              <SettingFields {...props} settings={groupSettings} />
            </Accordion.Panel>
          </Accordion.Item>
        ))}
      </Accordion>
    </>
  );
}

export function AccessSection({
  connector,
  savedConnection,
  draft: { values, setValues },
  requestingWorkspace,
}: FormProps & { requestingWorkspace?: string }) {
  const workspacesQuery = useOperationQuery("workspaces.list", {});
  return (
    <Section title="Access" description="Checked on every call.">
      <Checkbox.Group
        label="Authorized workspaces"
        value={values.workspaces}
        onChange={(workspaces) => setValues({ workspaces })}
      >
        <Stack gap="xs" mt="xs">
          <QueryBoundary query={workspacesQuery}>
            {({ workspaces }) =>
              workspaces.length === 0 ? (
                <Text size="sm" c="dimmed">
                  You have no workspace yet. You can assign this connection later.
                </Text>
              ) : (
                workspaces.map(({ name }) => (
                  <Checkbox
                    key={name}
                    value={name}
                    label={name}
                    description={name === requestingWorkspace && "Asked for this connection"}
                  />
                ))
              )
            }
          </QueryBoundary>
        </Stack>
      </Checkbox.Group>
      <Checkbox.Group
        label="Capabilities"
        value={values.grants}
        onChange={(grants) => setValues({ grants })}
      >
        <Stack gap="xs" mt="xs">
          {connector.grants.map((grant) => (
            <Checkbox
              key={grant}
              value={grant}
              label={formatSentenceCase(grant)}
              description={grantDescriptions[grant]}
            />
          ))}
        </Stack>
      </Checkbox.Group>
      {savedConnection && (
        <OwnerSelect value={values.owner} onChange={(owner) => setValues({ owner })} />
      )}
      <Switch
        label="Enabled"
        checked={values.enabled}
        onChange={({ target }) => setValues({ enabled: target.checked })}
      />
    </Section>
  );
}

export function RulesSection({ savedConnection, draft: { values, setValues } }: FormProps) {
  const [isHistoryOpen, setIsHistoryOpen] = useState(false);
  return (
    <Section
      title="Rules"
      description="What agents should know about this source, in Markdown. Each workspace gets it as RULES.md."
      actions={
        savedConnection?.can_manage && (
          <Button size="xs" variant="default" onClick={() => setIsHistoryOpen(true)}>
            History
          </Button>
        )
      }
    >
      {savedConnection && isHistoryOpen && (
        <RuleHistory
          connectionId={savedConnection.connection_id}
          onClose={() => setIsHistoryOpen(false)}
          onRestore={(rules) => {
            setValues({ rules });
            setIsHistoryOpen(false);
          }}
        />
      )}
      <Textarea
        aria-label="Rules"
        placeholder="Amounts are in cents. Leave out orders whose status is 'test'."
        classNames={{ input: "mono" }}
        autosize
        minRows={4}
        maxRows={20}
        value={values.rules}
        onChange={({ target }) => setValues({ rules: target.value })}
      />
    </Section>
  );
}
