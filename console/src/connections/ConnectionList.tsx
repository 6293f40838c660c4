import { Badge, Button, Card, Group, Stack, Switch, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";
import { callOperation, useApiMutation, useOperationQuery } from "../api.ts";
import { EmptyPanel, QueryBoundary } from "../components/feedback.tsx";
import { CardHeading, Page } from "../components/layout.tsx";
import { formatSentenceCase } from "../format.ts";
import { IconPlug, IconPlus, IconSearch } from "../icons.ts";
import type { ConnectionSummary, ConnectorInfo } from "../operations.generated.ts";
import { buildConnectionUrl, useConnectors } from "./model.ts";
import { CategoryGrid, StatusFixHint, ProviderIcon, StatusBadge } from "./components.tsx";

function ConnectionCard({
  connection,
  connector,
}: {
  connection: ConnectionSummary;
  connector: ConnectorInfo;
}) {
  const { display_name, name, workspaces } = connection;
  const toggleMutation = useApiMutation((enabled: boolean) =>
    callOperation("connections.edit", {
      connection: connection.connection_id,
      enabled,
      // Disabling only revokes access, so it omits `revision` and succeeds even if the card is
      // stale.
      revision: enabled ? connection.revision : undefined,
    }),
  );
  return (
    <Card component="article" aria-label={display_name} className="clickable">
      <Stack gap="sm" h="100%">
        <Group wrap="nowrap" gap="sm">
          <ProviderIcon category={connector.category} />
          <CardHeading to={buildConnectionUrl(connection)} title={display_name}>
            {connector.label} · {name}
          </CardHeading>
        </Group>
        <Group gap={6}>
          <StatusBadge connection={connection} />
          <Badge variant="transparent" c="dimmed" px={4}>
            {formatSentenceCase(connection.environment)} environment
          </Badge>
        </Group>
        {connection.status !== "available" && (
          <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
            <StatusFixHint connection={connection} />
          </Text>
        )}
        <Group
          justify="space-between"
          wrap="nowrap"
          mt="auto"
          pt="sm"
          style={{ borderTop: "1px solid var(--app-border-color)" }}
        >
          <Text size="xs" c="dimmed" truncate>
            {workspaces.length ? `In ${workspaces.join(", ")}` : "In no workspace"}
          </Text>
          <Switch
            className="above-stretched-link"
            size="xs"
            flex="none"
            label="Enabled"
            labelPosition="left"
            disabled={!connection.can_manage}
            checked={toggleMutation.isPending ? toggleMutation.variables : connection.enabled}
            onChange={({ target }) => toggleMutation.mutate(target.checked)}
          />
        </Group>
      </Stack>
    </Card>
  );
}

function ConnectionCardGrid({
  connections,
  connectors,
}: {
  connections: ConnectionSummary[];
  connectors: ConnectorInfo[];
}) {
  return (
    <CategoryGrid
      columnCount={3}
      renderCards={(category) =>
        connections.flatMap((connection) => {
          const connector = connectors.find(({ type }) => type === connection.type);
          if (connector?.category !== category) return [];
          return <ConnectionCard key={connection.connection_id} {...{ connection, connector }} />;
        })
      }
    />
  );
}

export function ConnectionList() {
  const connectionsQuery = useOperationQuery("connections.list", {});
  const connectorsQuery = useConnectors();
  const [searchText, setSearchText] = useState("");
  const matchesSearch = ({ name, display_name, type, environment }: ConnectionSummary) =>
    `${name} ${display_name} ${type} ${environment}`
      .toLowerCase()
      .includes(searchText.toLowerCase());
  const allConnections = connectionsQuery.data?.connections ?? [];
  const matchingConnections = allConnections.filter(matchesSearch);
  const addButton = (
    <Button component={Link} to="/connections/new" leftSection={<IconPlus size={16} />}>
      New connection
    </Button>
  );
  return (
    <Page
      title="Connections"
      description="Agents use these by name, and never see a credential."
      actions={
        allConnections.length > 0 && (
          <>
            <TextInput
              aria-label="Search"
              placeholder="Search"
              w={{ base: 150, xs: 200 }}
              leftSection={<IconSearch size={16} />}
              value={searchText}
              onChange={({ target }) => setSearchText(target.value)}
            />
            {addButton}
          </>
        )
      }
    >
      <QueryBoundary query={connectionsQuery}>
        {() =>
          allConnections.length === 0 ? (
            <EmptyPanel icon={<IconPlug />} title="No connections yet" action={addButton}>
              Connect a database, a bucket or a cloud account, and choose the workspaces that may
              use it.
            </EmptyPanel>
          ) : matchingConnections.length === 0 ? (
            <EmptyPanel icon={<IconSearch />} title="No connection matches" />
          ) : (
            <QueryBoundary query={connectorsQuery}>
              {({ types }) => (
                <ConnectionCardGrid connections={matchingConnections} connectors={types} />
              )}
            </QueryBoundary>
          )
        }
      </QueryBoundary>
    </Page>
  );
}
