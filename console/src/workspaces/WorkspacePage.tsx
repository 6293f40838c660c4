import { Tabs } from "@mantine/core";
import { Outlet, useMatch, useNavigate, useParams } from "react-router";
import { useOperationQuery } from "../api.ts";
import { QueryBoundary } from "../components/feedback.tsx";
import { Page } from "../components/layout.tsx";
import { formatCount, buildWorkspaceUrl } from "../format.ts";
import {
  IconClock,
  IconFiles,
  IconListDetails,
  IconPlayerPlay,
  IconRobot,
  IconSettings,
  IconTable,
} from "../icons.ts";

const tabs = [
  { value: "runs", label: "Runs", Icon: IconPlayerPlay },
  { value: "relations", label: "Relations", Icon: IconTable },
  { value: "files", label: "Files", Icon: IconFiles },
  { value: "jobs", label: "Jobs", Icon: IconClock },
  { value: "audit", label: "Audit log", Icon: IconListDetails },
  { value: "agent", label: "Connect an agent", Icon: IconRobot },
  { value: "settings", label: "Settings", Icon: IconSettings },
];

export function WorkspacePage() {
  const { name = "" } = useParams();
  const workspaceQuery = useOperationQuery("workspaces.show", { workspace: name });
  const activeTab = useMatch("/workspaces/:name/:tab/*")?.params.tab ?? "runs";
  const navigate = useNavigate();
  const workspace = workspaceQuery.data?.workspace;
  return (
    <Page
      title={name}
      backLink={{ to: "/workspaces", label: "Workspaces" }}
      description={
        workspace &&
        `Owned by ${workspace.owner} · ${formatCount(workspace.connections.length, "connection")} · network ${workspace.network ? "on" : "off"}`
      }
    >
      <QueryBoundary query={workspaceQuery}>
        {({ workspace }) => (
          <Tabs
            value={activeTab}
            onChange={(newTab) => void navigate(buildWorkspaceUrl(name, newTab ?? ""))}
          >
            <Tabs.List>
              {tabs.map(({ value, label, Icon }) => (
                <Tabs.Tab key={value} value={value} leftSection={<Icon size={16} stroke={1.75} />}>
                  {label}
                </Tabs.Tab>
              ))}
            </Tabs.List>

            <Tabs.Panel value={activeTab} pt="lg">
              <Outlet key={name} context={workspace} />
            </Tabs.Panel>
          </Tabs>
        )}
      </QueryBoundary>
    </Page>
  );
}
