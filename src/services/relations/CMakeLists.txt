penstock_layer(services_relations USES access api base catalog columnar formats_tabular
  formats_xlsx results services_lineage services_query workspace TEST_USES services_testing)
