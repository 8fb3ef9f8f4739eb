-- The tables that users see. This is a Go template: `files` reads a kind of Parquet file.
-- The views must also work in DuckDB 1.5.

-- Grouping by id proves that a join to names adds no rows. DuckDB 2.0 then drops the
-- largest join, that to videos, from a query that does not use its names.
CREATE SCHEMA names;
CREATE VIEW names.networks AS
SELECT id, any_value(name) AS name FROM {{files "networks"}} GROUP BY id;
CREATE VIEW names.sites AS
SELECT id, any_value(name) AS name, any_value(key) AS key FROM {{files "sites"}} GROUP BY id;
CREATE VIEW files.video_names AS FROM {{files "videos"}};
CREATE VIEW names.videos AS
SELECT id, any_value(name) AS name, any_value(key) AS key,
  nullif(any_value(series), '') AS series, nullif(any_value(genre), '') AS genre
FROM files.video_names GROUP BY id;
CREATE VIEW names.line_items AS
SELECT id, any_value(name) AS name, any_value(advertiser) AS advertiser, nullif(any_value(campaign), '') AS campaign
FROM {{files "line_items"}} GROUP BY id;
CREATE VIEW names.creatives AS
SELECT id, any_value(name) AS name FROM {{files "creatives"}} GROUP BY id;

-- Each id has a pair of templates: its columns, and the join that names it.
{{define "party"}}f.{{.}}_id, {{.}}_.name AS {{.}}{{end}}
{{define "join party"}}LEFT JOIN names.networks {{.}}_ ON {{.}}_.id = f.{{.}}_id{{end}}

{{define "site"}}f.site_id, site_.name AS site, site_.key AS site_key{{end}}
{{define "join site"}}LEFT JOIN names.sites site_ ON site_.id = f.site_id{{end}}

{{define "video"}}nullif(f.video_id, -2) AS video_id,
  CASE f.video_id WHEN -1 THEN '(long tail)' WHEN 0 THEN '(no video)' ELSE video_.name END AS video,
  video_.key AS video_key, video_.series, video_.genre{{end}}
{{define "join video"}}LEFT JOIN names.videos video_ ON video_.id = f.video_id{{end}}

{{define "line item"}}nullif(f.line_item_id, 0) AS line_item_id, line_.name AS line_item, line_.advertiser, line_.campaign{{end}}
{{define "join line item"}}LEFT JOIN names.line_items line_ ON line_.id = f.line_item_id{{end}}

{{define "creative"}}nullif(f.creative_id, 0) AS creative_id, creative_.name AS creative{{end}}
{{define "join creative"}}LEFT JOIN names.creatives creative_ ON creative_.id = f.creative_id{{end}}

{{define "holders"}}{{template "party" "owner"}}, {{template "party" "distributor"}}{{end}}
{{define "join holders"}}{{template "join party" "owner"}} {{template "join party" "distributor"}}{{end}}

{{define "audience"}}f.slot, nullif(f.country, '') AS country, nullif(f.device, '') AS device{{end}}

{{define "ad sums"}}f.served, f.impressions, f.starts, f.first_quartiles, f.midpoints, f.third_quartiles, f.completes,
  f.clicks, f.skips, f.errors, CASE WHEN f.network_id = f.seller_id THEN f.gross_revenue END AS gross_revenue, f.revenue{{end}}

{{define "transaction"}}coalesce(nullif(f.transaction_text, ''), f.transaction_uuid::VARCHAR,
    '00000000-0000-0000-0000-000000000000') AS transaction_id,
  f.request_time, f.utc_date{{end}}
{{define "viewer"}}printf('%016x', nullif(f.viewer_hash, 0)) AS viewer_hash{{end}}

CREATE VIEW delivery AS
SELECT {{template "party" "network"}}, f.date, {{template "holders"}}, {{template "party" "seller"}},
  {{template "site"}}, {{template "video"}}, {{template "line item"}}, {{template "creative"}},
  {{template "audience"}}, {{template "ad sums"}}
FROM {{files "delivery"}} f
{{template "join party" "network"}} {{template "join holders"}} {{template "join party" "seller"}}
{{template "join site"}} {{template "join video"}} {{template "join line item"}} {{template "join creative"}};

CREATE VIEW delivery_hourly AS
SELECT {{template "party" "network"}}, f.date, f.hour, {{template "party" "seller"}},
  {{template "site"}}, {{template "line item"}}, {{template "ad sums"}}
FROM {{files "delivery_hourly"}} f
{{template "join party" "network"}} {{template "join party" "seller"}} {{template "join site"}} {{template "join line item"}};

CREATE VIEW inventory AS
SELECT {{template "party" "network"}}, f.date, {{template "holders"}}, {{template "site"}}, {{template "video"}},
  {{template "audience"}}, f.requests, f.filled_requests
FROM {{files "inventory"}} f
{{template "join party" "network"}} {{template "join holders"}} {{template "join site"}} {{template "join video"}};

CREATE VIEW long_tail AS
SELECT {{template "party" "network"}}, f.date, {{template "video"}},
  f.requests, f.impressions, f.completes, f.clicks, f.revenue
FROM {{files "by_video"}} f
{{template "join party" "network"}} {{template "join video"}}
WHERE f.long_tail;

CREATE VIEW sales AS
SELECT {{template "party" "network"}}, f.date, {{template "holders"}}, {{template "line item"}}, f.price_model,
  f.sold_impressions AS impressions, f.billed_events, f.gross_revenue, f.owed_to_owner, f.owed_to_distributor
FROM {{files "sales"}} f
{{template "join party" "network"}} {{template "join holders"}} {{template "join line item"}};

CREATE VIEW ledger AS FROM {{files "ledger"}};

CREATE VIEW ad_requests AS
SELECT {{template "transaction"}}, {{template "holders"}}, {{template "site"}}, {{template "video"}},
  f.slot, f.country, f.device, {{template "viewer"}}, f.filled
FROM {{files "ad_requests"}} f
{{template "join holders"}} {{template "join site"}} {{template "join video"}};

CREATE VIEW served_ads AS
SELECT {{template "transaction"}}, f.position, {{template "holders"}}, {{template "party" "seller"}},
  {{template "site"}}, {{template "video"}}, {{template "line item"}}, {{template "creative"}},
  f.slot, f.country, f.device, {{template "viewer"}}, f.price_model, f.price,
  f.served, f.impression, f.start, f.first_quartile, f.midpoint, f.third_quartile, f.complete, f.click, f.skip, f.error,
  f.gross_revenue, f.owner_revenue, f.distributor_revenue, f.seller_revenue
FROM {{files "served_ads"}} f
{{template "join holders"}} {{template "join party" "seller"}}
{{template "join site"}} {{template "join video"}} {{template "join line item"}} {{template "join creative"}};

-- Counts, where served_ads has flags, so that a probe that is there twice shows.
CREATE VIEW probes AS
SELECT transaction_id, min(request_time) AS request_time, count(*) FILTER (served IS NULL) AS requests,
  count(*) FILTER (served) AS served, count(*) FILTER (impression) AS impressions,
  count(*) FILTER (start) AS starts, count(*) FILTER (complete) AS completes
FROM (
  SELECT {{template "transaction"}} FROM {{files "probe_requests"}} f
  UNION ALL BY NAME
  SELECT {{template "transaction"}}, f.served, f.impression, f.start, f.complete FROM {{files "probe_ads"}} f)
GROUP BY transaction_id;
