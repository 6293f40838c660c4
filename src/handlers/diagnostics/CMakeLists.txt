penstock_handlers(USES api base dispatch services_diagnostics)
