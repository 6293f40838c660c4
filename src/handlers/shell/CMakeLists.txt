penstock_handlers(USES access api base dispatch sandbox services_shell workspace)
