import "@fontsource-variable/inter/wght.css";
import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./styles.css";

import { Button, MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { createBrowserRouter, Link, Navigate, useRouteError } from "react-router";
import { RouterProvider } from "react-router/dom";
import { queryClient } from "./api.ts";
import { EmptyPanel } from "./components/feedback.tsx";
import { ConnectionList } from "./connections/ConnectionList.tsx";
import { OAuthCallbackPage, EditConnectionPage, NewConnectionPage } from "./connections/pages.tsx";
import { IconSearch } from "./icons.ts";
import { AuditPage, AuditTab } from "./pages/AuditPage.tsx";
import { AppLayout } from "./pages/AppLayout.tsx";
import { ErrorPage, InvitationPage, OneTimeLinkPage } from "./pages/SignInPage.tsx";
import { UsersPage } from "./pages/UsersPage.tsx";
import { theme, resolveCssVariables } from "./theme.ts";
import { AgentTab } from "./workspaces/AgentTab.tsx";
import { FilesTab } from "./workspaces/FilesTab.tsx";
import { JobsTab } from "./workspaces/JobsTab.tsx";
import { RelationPage, RelationsTab } from "./workspaces/RelationsTab.tsx";
import { RunPage } from "./workspaces/RunPage.tsx";
import { RunsTab } from "./workspaces/RunsTab.tsx";
import { SettingsTab } from "./workspaces/SettingsTab.tsx";
import { WorkspaceList } from "./workspaces/WorkspaceList.tsx";
import { WorkspacePage } from "./workspaces/WorkspacePage.tsx";

function RouteErrorPage() {
  return (
    <ErrorPage title="Could not render this page" error={new Error(String(useRouteError()))} />
  );
}

const notFoundElement = (
  <EmptyPanel
    icon={<IconSearch />}
    title="There is no such page"
    action={
      <Button component={Link} to="/">
        Go to connections
      </Button>
    }
  />
);

const workspaceRoutes = [
  { index: true, element: <Navigate to="runs" replace /> },
  { path: "runs", Component: RunsTab },
  { path: "runs/:run", Component: RunPage },
  { path: "relations", Component: RelationsTab },
  { path: "relations/:relation", Component: RelationPage },
  { path: "files", Component: FilesTab },
  { path: "jobs", Component: JobsTab },
  { path: "audit", Component: AuditTab },
  { path: "agent", Component: AgentTab },
  { path: "settings", Component: SettingsTab },
];

const authenticatedRoutes = [
  { index: true, element: <Navigate to="/connections" replace /> },
  { path: "connections", Component: ConnectionList },
  { path: "connections/new", Component: NewConnectionPage },
  { path: "connections/:id", Component: EditConnectionPage },
  { path: "authorized", Component: OAuthCallbackPage },
  { path: "workspaces", Component: WorkspaceList },
  { path: "workspaces/:name", Component: WorkspacePage, children: workspaceRoutes },
  { path: "audit", Component: AuditPage },
  { path: "users", Component: UsersPage },
  { path: "*", element: notFoundElement },
];

const router = createBrowserRouter([
  {
    ErrorBoundary: RouteErrorPage,
    children: [
      { path: "sign-in", Component: OneTimeLinkPage },
      { path: "invitation", Component: InvitationPage },
      { Component: AppLayout, children: authenticatedRoutes },
    ],
  },
]);

createRoot(document.getElementById("root") ?? document.body).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={resolveCssVariables}
    defaultColorScheme="auto"
  >
    <QueryClientProvider client={queryClient}>
      <Notifications position="top-right" />
      <RouterProvider router={router} />
    </QueryClientProvider>
  </MantineProvider>,
);
