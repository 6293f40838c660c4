import {
  AppShell,
  Avatar,
  Box,
  Burger,
  Button,
  Container,
  Group,
  Menu,
  NavLink,
  PasswordInput,
  Text,
  UnstyledButton,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { NavLink as RouterLink, Outlet, ScrollRestoration } from "react-router";
import {
  showSuccessNotification,
  callOperation,
  closeSession,
  hasErrorCode,
  openSession,
  useApiMutation,
} from "../api.ts";
import { FormDialog } from "../components/controls.tsx";
import { formatSentenceCase } from "../format.ts";
import {
  IconCheck,
  IconDeviceDesktop,
  IconDots,
  IconKey,
  IconLayoutGrid,
  IconListDetails,
  IconLogout,
  IconMoon,
  IconPlug,
  IconSun,
  IconUsers,
} from "../icons.ts";
import { CurrentUserContext, useCurrentUser } from "../session.ts";
import { BrandLogo, ErrorPage, NewPasswordFields, SignInPage } from "./SignInPage.tsx";

const navigationLinks = [
  { to: "/connections", label: "Connections", Icon: IconPlug },
  { to: "/workspaces", label: "Workspaces", Icon: IconLayoutGrid },
  { to: "/audit", label: "Audit log", Icon: IconListDetails },
  { to: "/users", label: "Users", Icon: IconUsers, isAdminOnly: true },
];

const colorSchemeOptions = [
  { value: "auto", label: "System", Icon: IconDeviceDesktop },
  { value: "light", label: "Light", Icon: IconSun },
  { value: "dark", label: "Dark", Icon: IconMoon },
] as const;

function ChangePasswordDialog({ onClose }: { onClose: () => void }) {
  const [currentPassword, setCurrentPassword] = useState("");
  const [password, setPassword] = useState("");
  const changePassword = async () => {
    await openSession("change-password", { current: currentPassword, password });
    showSuccessNotification("Your password is changed, and your other browsers are signed out.");
  };
  return (
    <FormDialog
      title="Change your password"
      confirmLabel="Change password"
      onConfirm={changePassword}
      onClose={onClose}
    >
      <PasswordInput
        label="Current password"
        data-autofocus
        autoComplete="current-password"
        value={currentPassword}
        onChange={({ target }) => setCurrentPassword(target.value)}
      />
      <NewPasswordFields onChange={setPassword} />
    </FormDialog>
  );
}

function AccountMenu() {
  const currentUser = useCurrentUser();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  const [isPasswordDialogOpen, passwordDialog] = useDisclosure();
  const signOutMutation = useApiMutation(closeSession);
  return (
    <>
      <Menu position="top-start" width={216} shadow="md">
        <Menu.Target>
          <UnstyledButton p="xs" w="100%" aria-label="Account">
            <Group gap="sm" wrap="nowrap">
              <Avatar color="brand" size={32}>
                {currentUser.name.charAt(0).toUpperCase()}
              </Avatar>
              <Box flex={1} miw={0}>
                <Text size="sm" fw={550} truncate>
                  {currentUser.name}
                </Text>
                <Text size="xs" c="dimmed">
                  {formatSentenceCase(currentUser.role)}
                </Text>
              </Box>
              <IconDots size={16} />
            </Group>
          </UnstyledButton>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label>Appearance</Menu.Label>
          {colorSchemeOptions.map(({ value, label, Icon }) => (
            <Menu.Item
              key={value}
              leftSection={<Icon size={16} />}
              rightSection={value === colorScheme && <IconCheck size={16} />}
              onClick={() => setColorScheme(value)}
            >
              {label}
            </Menu.Item>
          ))}
          <Menu.Divider />
          {currentUser.has_password && (
            <Menu.Item leftSection={<IconKey size={16} />} onClick={passwordDialog.open}>
              Change password
            </Menu.Item>
          )}
          <Menu.Item
            leftSection={<IconLogout size={16} />}
            onClick={() => signOutMutation.mutate()}
          >
            Sign out
          </Menu.Item>
          <Menu.Label>Penstock {currentUser.version}</Menu.Label>
        </Menu.Dropdown>
      </Menu>
      {isPasswordDialogOpen && <ChangePasswordDialog onClose={passwordDialog.close} />}
    </>
  );
}

function NavigationLayout() {
  const { isAdmin } = useCurrentUser();
  const [isDrawerOpen, drawer] = useDisclosure();
  return (
    <AppShell
      header={{ height: { base: 56, sm: 0 } }}
      navbar={{ width: 232, breakpoint: "sm", collapsed: { mobile: !isDrawerOpen } }}
    >
      <Button className="skip-link" onClick={() => document.querySelector("main")?.focus()}>
        Skip to content
      </Button>
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="md" justify="space-between">
          <BrandLogo />
          <Burger size="sm" opened={isDrawerOpen} onClick={drawer.toggle} aria-label="Menu" />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="sm" style={{ borderColor: "var(--app-border-color)" }}>
        <Box p="xs" mb="md" visibleFrom="sm">
          <BrandLogo />
        </Box>
        <AppShell.Section grow>
          {navigationLinks
            .filter(({ isAdminOnly }) => isAdmin || !isAdminOnly)
            .map(({ to, label, Icon }) => (
              <NavLink
                key={to}
                component={RouterLink}
                to={to}
                label={label}
                mb={2}
                leftSection={<Icon size={18} stroke={1.75} />}
                onClick={drawer.close}
              />
            ))}
        </AppShell.Section>
        <AccountMenu />
      </AppShell.Navbar>
      <AppShell.Main tabIndex={-1} style={{ outline: 0 }}>
        <Container size={1180} px={{ base: "md", sm: "xl" }} py={{ base: "lg", sm: "xl" }}>
          <Outlet />
        </Container>
      </AppShell.Main>
      <ScrollRestoration />
    </AppShell>
  );
}

async function fetchCurrentUser() {
  try {
    return await callOperation("users.me", {});
  } catch (error) {
    if (hasErrorCode(error, "sign_in_required")) return null;
    throw error;
  }
}

export function AppLayout() {
  const { data: currentUser, error } = useQuery({ queryKey: ["me"], queryFn: fetchCurrentUser });
  if (currentUser === undefined)
    return error && <ErrorPage title="Could not load the console" error={error} />;
  if (currentUser === null) return <SignInPage />;
  return (
    <CurrentUserContext value={currentUser}>
      <NavigationLayout />
    </CurrentUserContext>
  );
}
