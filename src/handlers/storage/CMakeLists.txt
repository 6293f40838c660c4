penstock_handlers(USES api base catalog dispatch services_connections services_files storage
  workspace)
