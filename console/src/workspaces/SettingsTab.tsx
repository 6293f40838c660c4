import { Button, Group, Stack, Switch, TextInput } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import {
  showSuccessNotification,
  callOperation,
  hasErrorCode,
  useApiMutation,
  useOperationQuery,
  showWarningNotification,
} from "../api.ts";
import { ConflictNotice, type FieldValues } from "../components/ConflictNotice.tsx";
import { DestructiveButton } from "../components/controls.tsx";
import { ErrorAlert } from "../components/feedback.tsx";
import { Section } from "../components/layout.tsx";
import { OwnerSelect } from "../components/OwnerSelect.tsx";
import { formatByteSize, buildWorkspaceUrl } from "../format.ts";
import type { WorkspaceInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";
import { useEdits } from "../useEdits.ts";
import { useWorkspace } from "./model.ts";

type Edits = { name: string; owner: string; network: boolean; quota: string };

const formatFields = (workspace: WorkspaceInfo): FieldValues => ({
  Name: workspace.name,
  Folder: workspace.path,
  Owner: workspace.owner,
  "Quota for results": formatByteSize(workspace.quota_bytes),
  Network: workspace.network ? "on" : "off",
});

export function SettingsTab() {
  // The workspace is selected by id, because the name in the URL may be reassigned to another
  // workspace while the form is open.
  const [initialWorkspace] = useState(useWorkspace());
  const workspaceSelector = { workspace: initialWorkspace.workspace_id };
  const workspace =
    useOperationQuery("workspaces.show", workspaceSelector).data?.workspace ?? initialWorkspace;
  const { isAdmin } = useCurrentUser();
  const navigate = useNavigate();
  const { base, edits, addEdits, clearEdits, rebaseEdits } = useEdits<WorkspaceInfo, Edits>(
    workspace,
  );
  const values = { ...workspace, quota: formatByteSize(workspace.quota_bytes), ...edits };

  const saveMutation = useApiMutation(
    async () => {
      const { message, warnings } = await callOperation("workspaces.edit", {
        ...workspaceSelector,
        revision: base.revision,
        ...edits,
      });
      showSuccessNotification(message);
      warnings.forEach(showWarningNotification);
      await navigate(buildWorkspaceUrl(values.name, "settings"), { replace: true });
    },
    { hasInlineError: true },
  );
  const removeWorkspace = async () => {
    showSuccessNotification((await callOperation("workspaces.remove", workspaceSelector)).message);
    await navigate("/workspaces", { replace: true });
  };

  return (
    <Stack maw={680}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          saveMutation.mutate(undefined, { onSuccess: clearEdits });
        }}
      >
        <Section
          title="Settings"
          description={!isAdmin && "Only an admin may change the quota and the network."}
        >
          <TextInput
            label="Name"
            required
            value={values.name}
            onChange={({ target }) => addEdits({ name: target.value })}
          />
          <TextInput
            label="Folder"
            readOnly
            variant="filled"
            classNames={{ input: "mono" }}
            value={values.path}
          />
          <OwnerSelect value={values.owner} onChange={(owner) => addEdits({ owner })} />
          <TextInput
            label="Quota for results"
            description="Such as 500 MiB or 20 GiB."
            disabled={!isAdmin}
            value={values.quota}
            onChange={({ target }) => addEdits({ quota: target.value })}
          />
          <Switch
            label="Network"
            description="Gives the agent's shell and jobs the host's network, so they can send data out. Connections work without it."
            disabled={!isAdmin}
            checked={values.network}
            onChange={({ target }) => addEdits({ network: target.checked })}
          />
          {hasErrorCode(saveMutation.error, "conflict") ? (
            <ConflictNotice
              base={formatFields(base)}
              current={formatFields(workspace)}
              onKeep={() => {
                rebaseEdits();
                saveMutation.reset();
              }}
              onDiscard={() => {
                clearEdits();
                saveMutation.reset();
              }}
            />
          ) : (
            <ErrorAlert error={saveMutation.error} />
          )}
          <Group>
            <Button
              type="submit"
              disabled={Object.keys(edits).length === 0}
              loading={saveMutation.isPending}
            >
              Save
            </Button>
          </Group>
        </Section>
      </form>
      <Section
        title="Remove this workspace"
        description="Its agents and jobs lose access. Its folder stays on the host."
        actions={
          <DestructiveButton
            variant="light"
            actionLabel="Remove"
            targetName={workspace.name}
            effectDescription="Its runs, relations, jobs and tokens are deleted. Its files are kept."
            onConfirm={removeWorkspace}
          />
        }
      />
    </Stack>
  );
}
