penstock_handlers(USES access api base dispatch results services_workspaces workspace)
