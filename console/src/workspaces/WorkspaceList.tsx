import { Badge, Button, Card, Group, SimpleGrid, Stack, TextInput, ThemeIcon } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { callOperation, useOperationQuery } from "../api.ts";
import { FormDialog } from "../components/controls.tsx";
import { EmptyPanel, QueryBoundary } from "../components/feedback.tsx";
import { CardHeading, Page } from "../components/layout.tsx";
import { OwnerSelect } from "../components/OwnerSelect.tsx";
import { formatCount, buildWorkspaceUrl } from "../format.ts";
import { IconLayoutGrid, IconPlus } from "../icons.ts";
import type { WorkspaceInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";

function CreateWorkspaceDialog({ onClose }: { onClose: () => void }) {
  const currentUser = useCurrentUser();
  const [name, setName] = useState("");
  const [path, setPath] = useState("");
  const [owner, setOwner] = useState(currentUser.name);
  const navigate = useNavigate();
  const createWorkspace = async () => {
    await callOperation("workspaces.create", { name, owner, path: path || null });
    await navigate(buildWorkspaceUrl(name, "agent"));
  };
  return (
    <FormDialog
      title="New workspace"
      confirmLabel="Create"
      onConfirm={createWorkspace}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        description="Letters, digits, - and _."
        required
        data-autofocus
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      {currentUser.isAdmin && (
        <TextInput
          label="Folder"
          description="An absolute path on the host. The agent can change all that is in it."
          placeholder="A new folder in Penstock's home"
          value={path}
          onChange={({ target }) => setPath(target.value)}
        />
      )}
      <OwnerSelect value={owner} onChange={setOwner} />
    </FormDialog>
  );
}

function WorkspaceCard({
  workspace: { name, owner, connections, network },
}: {
  workspace: WorkspaceInfo;
}) {
  const visibleConnections = connections.slice(0, 5);
  return (
    <Card component="article" aria-label={name} className="clickable">
      <Stack gap="sm">
        <Group wrap="nowrap" gap="sm">
          <ThemeIcon variant="light" size={38}>
            <IconLayoutGrid size={20} stroke={1.75} />
          </ThemeIcon>
          <CardHeading to={buildWorkspaceUrl(name)} title={name}>
            {`${owner} · ${formatCount(connections.length, "connection")}`}
          </CardHeading>
          {network && <Badge color="orange">Network on</Badge>}
        </Group>
        <Group gap={6}>
          {["DUCKDB", ...visibleConnections].map((connection) => (
            <Badge key={connection} variant="default">
              {connection}
            </Badge>
          ))}
          {connections.length > visibleConnections.length && (
            <Badge color="gray">+{connections.length - visibleConnections.length}</Badge>
          )}
        </Group>
      </Stack>
    </Card>
  );
}

export function WorkspaceList() {
  const workspacesQuery = useOperationQuery("workspaces.list", {});
  const [isCreating, setIsCreating] = useState(false);
  const createButton = (
    <Button leftSection={<IconPlus size={16} />} onClick={() => setIsCreating(true)}>
      New workspace
    </Button>
  );
  return (
    <Page
      title="Workspaces"
      description="Each is a sandboxed folder with its own DuckDB, in which an agent works."
      actions={!!workspacesQuery.data?.workspaces.length && createButton}
    >
      <QueryBoundary query={workspacesQuery}>
        {({ workspaces }) =>
          workspaces.length === 0 ? (
            <EmptyPanel icon={<IconLayoutGrid />} title="No workspaces yet" action={createButton}>
              Create one, assign connections to it, and give your agent its MCP snippet.
            </EmptyPanel>
          ) : (
            <SimpleGrid cols={{ base: 1, xs: 2, lg: 3 }}>
              {workspaces.map((workspace) => (
                <WorkspaceCard key={workspace.name} workspace={workspace} />
              ))}
            </SimpleGrid>
          )
        }
      </QueryBoundary>
      {isCreating && <CreateWorkspaceDialog onClose={() => setIsCreating(false)} />}
    </Page>
  );
}
