penstock_handlers(USES api dispatch services_query)
