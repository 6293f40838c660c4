penstock_handlers(USES access api base catalog dispatch services_shell)
