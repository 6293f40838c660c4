import { Alert, Button, Grid, Group, Stack, Text } from "@mantine/core";
import { useBlocker, useLocation, useNavigate } from "react-router";
import { callOperation, hasErrorCode, ApiError, useApiMutation } from "../api.ts";
import { ConflictNotice, type FieldValues } from "../components/ConflictNotice.tsx";
import { DestructiveButton, FormDialog } from "../components/controls.tsx";
import { ErrorAlert, MessageText, WarningAlert } from "../components/feedback.tsx";
import { IconCircleCheck, IconExternalLink, IconPlugConnected } from "../icons.ts";
import type { ConnectionInfo, ConnectorInfo } from "../operations.generated.ts";
import { buildConnectionUrl } from "./model.ts";
import { AccessSection, DetailsSection, GeneralSection, RulesSection } from "./sections.tsx";
import { useDraft } from "./useDraft.ts";

/**
 * The result of the last save or test. It is stored in the history state, because saving navigates
 * and remounts the form.
 */
type SubmitResult = {
  message: string;
  warnings: string[];
  failure?: { code: string; message: string; nextActions: string[] };
};

type PostSaveAction = "none" | "test" | "authorize";

async function runPostSaveAction(
  postSaveAction: PostSaveAction,
  connection: string,
  submitResult: SubmitResult,
): Promise<SubmitResult> {
  try {
    if (postSaveAction === "authorize") {
      location.assign((await callOperation("oauth.begin", { connection })).url);
    } else if (postSaveAction === "test") {
      const { message, warnings } = await callOperation("connections.test", { connection });
      return {
        message: `${submitResult.message} ${message}`.trim(),
        warnings: [...submitResult.warnings, ...warnings],
      };
    }
    return submitResult;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return {
      ...submitResult,
      failure: { code: error.code, message: error.message, nextActions: error.nextActions },
    };
  }
}

function SubmitResultAlerts({
  submitResult: { message, warnings, failure },
}: {
  submitResult: SubmitResult;
}) {
  return (
    <>
      {message && (
        <Alert color="teal" role="status" icon={<IconCircleCheck />} py="xs">
          {message}
        </Alert>
      )}
      {warnings.map((warning) => (
        <WarningAlert key={warning} py="xs">
          <MessageText>{warning}</MessageText>
        </WarningAlert>
      ))}
      {failure && (
        <ErrorAlert error={new ApiError(failure.code, failure.message, failure.nextActions)} />
      )}
    </>
  );
}

function RemoveConnectionButton({ connection }: { connection: ConnectionInfo }) {
  const navigate = useNavigate();
  const removeConnection = async () => {
    await callOperation("connections.remove", { connection: connection.connection_id });
    await navigate("/connections", { replace: true });
  };
  return (
    <DestructiveButton
      ml="auto"
      actionLabel="Remove"
      targetName={connection.display_name}
      effectDescription="Its secrets are deleted. Queries and results in workspaces are kept."
      onConfirm={removeConnection}
    />
  );
}

function formatFields(connector: ConnectorInfo, connection: ConnectionInfo): FieldValues {
  const settings = connector.settings.map(({ name, label }) => [
    label,
    connection.settings[name] ?? connection.credentials[name]?.store ?? "",
  ]);
  return {
    "Display name": connection.display_name,
    Name: connection.name,
    Environment: connection.environment,
    "Authorized workspaces": connection.workspaces.join(", "),
    Capabilities: connection.grants.join(", "),
    Owner: connection.owner,
    Enabled: connection.enabled ? "on" : "off",
    ...Object.fromEntries(settings),
    Rules: connection.rules,
  };
}

type Props = {
  connector: ConnectorInfo;
  savedConnection?: ConnectionInfo;
  requestingWorkspace?: string;
};

export function ConnectionForm({ connector, savedConnection, requestingWorkspace }: Props) {
  const draft = useDraft(connector, savedConnection);
  const sectionProps = { connector, savedConnection, draft };
  const submitResult = useLocation().state as SubmitResult | null;
  const navigate = useNavigate();
  const navigationBlocker = useBlocker(
    ({ historyAction }) => draft.isChanged && historyAction !== "REPLACE",
  );
  const needsSave = !savedConnection || draft.isChanged;

  const saveMutation = useApiMutation(
    async (postSaveAction: PostSaveAction) => {
      const { connection, ...submitResult } =
        savedConnection && !needsSave
          ? { connection: savedConnection, message: "", warnings: [] }
          : await draft.saveConnection();
      return {
        to: buildConnectionUrl(connection),
        state: await runPostSaveAction(postSaveAction, connection.connection_id, submitResult),
      };
    },
    { hasInlineError: true },
  );
  const getSubmitButtonProps = (postSaveAction: PostSaveAction) => ({
    type: "submit" as const,
    value: postSaveAction,
    loading: saveMutation.isPending && saveMutation.variables === postSaveAction,
  });
  const isReadOnly = savedConnection && !savedConnection.can_manage;

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (saveMutation.isPending) return;
        saveMutation.mutate(
          (event.nativeEvent.submitter?.getAttribute("value") ?? "none") as PostSaveAction,
          {
            onSuccess: ({ to, state }) =>
              void navigate(to, { state, replace: true, preventScrollReset: true }),
          },
        );
      }}
    >
      <fieldset className="plain-fieldset" disabled={isReadOnly}>
        <Grid mb="md">
          <Grid.Col span={{ base: 12, lg: 8 }}>
            <Stack>
              <GeneralSection {...sectionProps} />
              <DetailsSection {...sectionProps} />
            </Stack>
          </Grid.Col>
          <Grid.Col span={{ base: 12, lg: 4 }}>
            <AccessSection {...sectionProps} requestingWorkspace={requestingWorkspace} />
          </Grid.Col>
          <Grid.Col span={{ base: 12, lg: 8 }}>
            <RulesSection {...sectionProps} />
          </Grid.Col>
        </Grid>
      </fieldset>
      {!isReadOnly && (
        <Stack className="form-actions" gap="xs">
          <Stack gap="xs" mah="35dvh" className="form-messages">
            {savedConnection && draft.base && hasErrorCode(saveMutation.error, "conflict") ? (
              <ConflictNotice
                base={formatFields(connector, draft.base)}
                current={formatFields(connector, savedConnection)}
                onKeep={() => {
                  draft.rebaseEdits();
                  saveMutation.reset();
                }}
                // Replacing the history entry changes the location key, which remounts the form.
                onDiscard={() =>
                  void navigate(buildConnectionUrl(savedConnection), {
                    replace: true,
                    preventScrollReset: true,
                  })
                }
              />
            ) : (
              <ErrorAlert error={saveMutation.error} />
            )}
            {submitResult && !draft.isChanged && saveMutation.isIdle && (
              <SubmitResultAlerts submitResult={submitResult} />
            )}
          </Stack>
          <Group gap="xs">
            <Button {...getSubmitButtonProps("none")} disabled={!needsSave}>
              Save
            </Button>
            <Button
              {...getSubmitButtonProps("test")}
              variant="default"
              leftSection={<IconPlugConnected size={16} />}
            >
              {needsSave ? "Save and test" : "Test"}
            </Button>
            {draft.usesOAuth && (
              <Button
                {...getSubmitButtonProps("authorize")}
                variant="default"
                leftSection={<IconExternalLink size={16} />}
              >
                {needsSave ? "Save and authorize" : "Authorize"}
              </Button>
            )}
            {savedConnection && <RemoveConnectionButton connection={savedConnection} />}
          </Group>
        </Stack>
      )}
      {navigationBlocker.state === "blocked" && (
        <FormDialog
          isDestructive
          title="Discard your changes?"
          confirmLabel="Discard"
          onConfirm={async () => navigationBlocker.proceed()}
          onClose={navigationBlocker.reset}
        >
          <Text size="sm">This connection has changes that are not saved.</Text>
        </FormDialog>
      )}
    </form>
  );
}
