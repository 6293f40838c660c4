penstock_handlers(USES api base catalog dispatch services_auth)
