import { ActionIcon, Badge, Button, Menu, Radio, Stack, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { callOperation, useApiMutation, useOperationQuery } from "../api.ts";
import { FormDialog, CopyableCodeBlock, ModalWindow } from "../components/controls.tsx";
import { QueryBoundary } from "../components/feedback.tsx";
import { ListTable, Page } from "../components/layout.tsx";
import { formatCount, formatSentenceCase } from "../format.ts";
import { IconDots, IconUserPlus } from "../icons.ts";
import type { InvitationResponse, UserInfo } from "../operations.generated.ts";
import { useCurrentUser } from "../session.ts";

const signInLabels = {
  os_user: "OS user",
  password: "Password",
  invited: "Invited",
  none: "No access",
};

function AddUserDialog({
  onAdded,
  onClose,
}: {
  onAdded: (invitation: InvitationResponse) => void;
  onClose: () => void;
}) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<UserInfo["role"]>("member");
  const addUser = async () => onAdded(await callOperation("users.add", { name, role }));
  return (
    <FormDialog
      title="Add a user"
      confirmLabel="Create invitation"
      onConfirm={addUser}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        description="What they sign in with, such as their email address."
        required
        data-autofocus
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <Radio.Group<UserInfo["role"]> label="Role" value={role} onChange={setRole}>
        <Stack gap="xs" mt={6}>
          <Radio
            value="member"
            label="Member"
            description="Sees their own workspaces, and manages their own connections."
          />
          <Radio
            value="admin"
            label="Admin"
            description="Manages everything, and can point a connection at this host's files."
          />
        </Stack>
      </Radio.Group>
    </FormDialog>
  );
}

const destructiveActions = {
  revoke: {
    label: "Revoke access",
    effectDescription:
      "Their password, sessions, invitation and MCP tokens stop working. Their workspaces and connections stay, with agents and jobs suspended until you invite them again.",
  },
  remove: {
    label: "Remove",
    effectDescription: "They can no longer sign in. The audit log keeps their name.",
  },
};

function UserMenu({
  user,
  onInvited,
}: {
  user: UserInfo;
  onInvited: (invitation: InvitationResponse) => void;
}) {
  const { name, revision } = user;
  const [pendingAction, setPendingAction] = useState<keyof typeof destructiveActions>();
  const newRole = user.role === "admin" ? "member" : "admin";
  const changeRoleMutation = useApiMutation(() =>
    callOperation("users.edit", { name, role: newRole, revision }),
  );
  const inviteMutation = useApiMutation(async () =>
    onInvited(await callOperation("users.invite", { name, revision })),
  );
  const isSelf = useCurrentUser().name === name;
  return (
    <>
      <Menu position="bottom-end" shadow="md">
        <Menu.Target>
          <ActionIcon variant="subtle" color="gray" aria-label={`Actions for ${name}`}>
            <IconDots size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item onClick={() => inviteMutation.mutate()}>New link to set a password</Menu.Item>
          {user.sign_in !== "os_user" && !isSelf && (
            <>
              <Menu.Item onClick={() => changeRoleMutation.mutate()}>Make {newRole}</Menu.Item>
              <Menu.Divider />
              <Menu.Item color="red" onClick={() => setPendingAction("revoke")}>
                Revoke access
              </Menu.Item>
              <Menu.Item color="red" onClick={() => setPendingAction("remove")}>
                Remove
              </Menu.Item>
            </>
          )}
        </Menu.Dropdown>
      </Menu>
      {pendingAction && (
        <FormDialog
          isDestructive
          title={`${destructiveActions[pendingAction].label}: ${name}`}
          confirmLabel={destructiveActions[pendingAction].label}
          onConfirm={() =>
            callOperation(`users.${pendingAction}`, {
              name,
              revision: pendingAction === "remove" ? revision : undefined,
            })
          }
          onClose={() => setPendingAction(undefined)}
        >
          <Text size="sm">{destructiveActions[pendingAction].effectDescription}</Text>
        </FormDialog>
      )}
    </>
  );
}

export function UsersPage() {
  const usersQuery = useOperationQuery("users.list", {});
  const [isAdding, setIsAdding] = useState(false);
  const [invitation, setInvitation] = useState<InvitationResponse>();
  return (
    <Page
      title="Users"
      description="The people who can sign in. A workspace's agent acts as the user who owns it."
      actions={
        <Button leftSection={<IconUserPlus size={16} />} onClick={() => setIsAdding(true)}>
          Add user
        </Button>
      }
    >
      <QueryBoundary query={usersQuery}>
        {({ users }) => (
          <ListTable
            label="Users"
            items={users}
            columns={[
              {
                title: "Name",
                fillsWidth: true,
                renderCell: ({ name }) => (
                  <Text size="sm" fw={550} truncate>
                    {name}
                  </Text>
                ),
              },
              {
                title: "Owns",
                isHiddenOnMobile: true,
                renderCell: (user) => (
                  <span className="nowrap">{`${formatCount(user.workspaces, "workspace")}, ${formatCount(user.connections, "connection")}`}</span>
                ),
              },
              {
                title: "Role",
                renderCell: ({ role }) => (
                  <Badge color={role === "admin" ? "brand" : "gray"}>
                    {formatSentenceCase(role)}
                  </Badge>
                ),
              },
              {
                title: "Sign-in",
                isHiddenOnMobile: true,
                renderCell: (user) => (
                  <span className="nowrap">
                    {user.revoked ? "Revoked" : signInLabels[user.sign_in]}
                  </span>
                ),
              },
              {
                title: "",
                isRightAligned: true,
                renderCell: (user) => (
                  <UserMenu key={user.name} user={user} onInvited={setInvitation} />
                ),
              },
            ]}
          />
        )}
      </QueryBoundary>
      {isAdding && <AddUserDialog onAdded={setInvitation} onClose={() => setIsAdding(false)} />}
      {invitation && (
        <ModalWindow
          title={`Send this link to ${invitation.name}`}
          onClose={() => setInvitation(undefined)}
        >
          <Stack>
            <Text size="sm">
              It lets them choose a password. It works once, for 7 days, and is not shown again.
            </Text>
            <CopyableCodeBlock label="Invitation link" text={invitation.url} />
          </Stack>
        </ModalWindow>
      )}
    </Page>
  );
}
