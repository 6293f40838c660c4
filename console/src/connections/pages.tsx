import { Alert, Card, Group, Text } from "@mantine/core";
import { Link, Navigate, useLocation, useParams, useSearchParams } from "react-router";
import { callOperation, useOneShotQuery, useOperationQuery } from "../api.ts";
import {
  QueryBoundary,
  LoadingSkeleton,
  ErrorAlert,
  WarningAlert,
} from "../components/feedback.tsx";
import { Page } from "../components/layout.tsx";
import { IconLock, IconRobot } from "../icons.ts";
import type { ConnectorInfo } from "../operations.generated.ts";
import { ConnectionForm } from "./ConnectionForm.tsx";
import { buildConnectionUrl, useConnectors } from "./model.ts";
import { CategoryGrid, StatusFixHint, ProviderIcon, StatusBadge } from "./components.tsx";

const backLink = { to: "/connections", label: "Connections" };

function ProviderGrid({ connectors }: { connectors: ConnectorInfo[] }) {
  return (
    <CategoryGrid
      columnCount={4}
      renderCards={(category) =>
        connectors
          .filter((connector) => connector.category === category)
          .sort((a, b) => a.label.localeCompare(b.label))
          .map((connector) => (
            <Card key={connector.type} className="clickable" padding="sm">
              <Group wrap="nowrap" gap="sm" h="100%">
                <ProviderIcon category={connector.category} />
                <Link to={`?type=${connector.type}`} className="stretched-link">
                  {connector.label}
                </Link>
              </Group>
            </Card>
          ))
      }
    />
  );
}

export function NewConnectionPage() {
  const [searchParams] = useSearchParams();
  const token = searchParams.get("setup") ?? "";
  const connectorsQuery = useConnectors();
  const setupQuery = useOperationQuery(
    "setup.show",
    { token },
    { enabled: !!token, isPaged: true },
  );
  const type = searchParams.get("type") ?? setupQuery.data?.type;
  const connector = connectorsQuery.data?.types.find((candidate) => candidate.type === type);
  const requestingWorkspace = token ? setupQuery.data?.workspace : undefined;
  return (
    <Page
      backLink={backLink}
      title={connector ? `New ${connector.label} connection` : "New connection"}
      description={!connector && "Choose what to connect to."}
    >
      <ErrorAlert error={setupQuery.error} />
      {requestingWorkspace && (
        <Alert icon={<IconRobot />} role="status">
          The agent in <b>{requestingWorkspace}</b> asked for this connection. It gets access only
          if you tick that workspace.
        </Alert>
      )}
      {setupQuery.isLoading ? (
        <LoadingSkeleton />
      ) : (
        <QueryBoundary query={connectorsQuery}>
          {({ types }) =>
            connector ? (
              <ConnectionForm
                key={type}
                connector={connector}
                requestingWorkspace={requestingWorkspace}
              />
            ) : (
              <ProviderGrid connectors={types} />
            )
          }
        </QueryBoundary>
      )}
    </Page>
  );
}

export function EditConnectionPage() {
  const connectionQuery = useOperationQuery("connections.show", {
    connection: useParams().id ?? "",
  });
  const connectorsQuery = useConnectors();
  // Each save replaces the history entry. The new location `key` remounts the form without edits.
  const { key } = useLocation();
  const savedConnection = connectionQuery.data?.connection;
  const connector = connectorsQuery.data?.types.find(({ type }) => type === savedConnection?.type);
  return (
    <Page
      backLink={backLink}
      title={savedConnection?.display_name ?? "Connection"}
      description={
        savedConnection && (
          <Group gap="xs">
            <StatusBadge connection={savedConnection} />
            <Text size="sm">{`${connector?.label ?? savedConnection.type} · owned by ${savedConnection.owner}`}</Text>
          </Group>
        )
      }
    >
      {savedConnection && savedConnection.status !== "available" && (
        <WarningAlert>
          <StatusFixHint connection={savedConnection} />
        </WarningAlert>
      )}
      {savedConnection && !savedConnection.can_manage && (
        <Alert color="gray" role="status" icon={<IconLock />}>
          Only {savedConnection.owner} or an admin can change this connection.
        </Alert>
      )}
      <ErrorAlert error={connectorsQuery.error} />
      <QueryBoundary query={connectionQuery}>
        {() =>
          connector && (
            <ConnectionForm key={key} connector={connector} savedConnection={savedConnection} />
          )
        }
      </QueryBoundary>
    </Page>
  );
}

/**
 * Completes an OAuth authorization. The URL fragment contains the provider's response parameters.
 */
export function OAuthCallbackPage() {
  const callbackParameters = useLocation().hash.slice(1);
  const finishQuery = useOneShotQuery(callbackParameters, () =>
    callOperation("oauth.finish", Object.fromEntries(new URLSearchParams(callbackParameters))),
  );
  if (finishQuery.data)
    return <Navigate replace to={buildConnectionUrl(finishQuery.data)} state={finishQuery.data} />;
  return (
    <Page backLink={backLink} title="Authorization">
      {finishQuery.error ? <ErrorAlert error={finishQuery.error} /> : <LoadingSkeleton />}
    </Page>
  );
}
