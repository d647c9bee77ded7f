"""The parameters of the functions in pyspark.sql.functions that map straight to a SQL function.

A line is `names: parameters`. A name is `python` or `python>sql`. A string names a column, except in a parameter
marked ! (a constant), % (a schema) or & (a dict of options); ^ marks a Python function and * the rest of the
arguments. `?` ends a parameter that may be left out, and `=text` gives the SQL expression that then stands for it.
"""

SIGNATURES = """
cume_dist dense_rank percent_rank rank row_number e pi curdate current_date current_timestamp now:
current_timezone localtimestamp current_catalog current_database current_schema current_user user session_user:
input_file_name input_file_block_length input_file_block_start monotonically_increasing_id spark_partition_id version:
abs acos acosh asin asinh atan atanh bin cbrt cos cosh cot csc degrees exp expm1 factorial hex ln log10 log1p: col
log2 negative negate>negative positive radians rint sec sign signum sin sinh sqrt tan tanh unhex bit_count: col
toDegrees>degrees toRadians>radians bitwise_not>~ bitwiseNOT>~ isnan isnull isnotnull nullifzero zeroifnull: col
avg mean>avg try_avg try_sum sum min max median kurtosis skewness std stddev stddev_pop stddev_samp: col
variance var_pop var_samp collect_list collect_set array_agg count count_if every some bool_and bool_or: col
product>dataframe_product: col
bit_and bit_or bit_xor grouping array_compact array_distinct array_max array_min array_size cardinality size: col
flatten reverse explode explode_outer posexplode posexplode_outer inline inline_outer map_entries map_keys: col
map_values map_from_entries json_array_length json_object_keys parse_json try_parse_json to_variant_object: col
upper lower ascii base64 unbase64 initcap soundex length octet_length bit_length char collation quote typeof: col
year quarter month day dayofmonth dayofweek dayofyear hour minute second weekofyear weekday monthname dayname: col
unix_date unix_micros unix_millis unix_seconds timestamp_seconds timestamp_millis timestamp_micros: col
crc32 md5 sha sha1 bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg: col
hll_sketch_estimate years months days hours: col
hll_sketch_agg: col lgConfigK?
hll_union_agg: col allowDifferentLgConfigK?
hll_union: col1 col2 allowDifferentLgConfigK?
char_length character_length lcase ucase url_decode url_encode try_url_decode: str
is_valid_utf8 make_valid_utf8 validate_utf8 try_validate_utf8: str
is_variant_null schema_of_variant schema_of_variant_agg: v
chr ntile: n
last_day: date
date_from_unix_date: days
window_time: windowColumn
coalesce greatest least concat hash xxhash64 array create_map>map map_concat named_struct: *cols
grouping_id stack elt reflect java_method try_reflect: *cols
atan2 hypot pow>power power nanvl corr covar_pop covar_samp array_except array_intersect array_union: col1 col2
map_from_arrays ifnull nvl nullif equal_null: col1 col2
nvl2: col1 col2 col3
try_add try_divide try_mod try_multiply try_subtract contains: left right
regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy: y x
arrays_overlap: a1 a2
bit_get getbit: col pos
rand randn uuid: seed?
round bround ceil ceiling floor: col scale?
conv: col fromBase toBase
pmod: dividend divisor
width_bucket: v min max numBucket
shiftleft shiftright shiftrightunsigned sha2: col numBits
shiftLeft>shiftleft shiftRight>shiftright shiftRightUnsigned>shiftrightunsigned: col numBits
uniform: min max seed?
randstr: length seed?
approx_count_distinct approxCountDistinct>approx_count_distinct: col rsd?
listagg string_agg: col !delimiter?
first last: col ignorenulls=false
any_value first_value last_value: col ignoreNulls?
max_by min_by: col ord
mode: col deterministic=false
percentile: col percentage frequency=1
percentile_approx approx_percentile: col percentage accuracy=10000
histogram_numeric: col nBins
lag lead: col offset=1 !default?
aggregate reduce: col initialValue ^merge ^finish?
exists forall filter transform transform_keys transform_values map_filter: col ^f
zip_with: left right ^f
map_zip_with: col1 col2 ^f
array_sort: col ^comparator?
array_append array_prepend array_contains array_position map_contains_key: col !value
array_insert: arr pos !value
array_join: col !delimiter !null_replacement?
array_remove: col !element
array_repeat: col count
element_at: col !extraction
try_element_at: col extraction
get: col index
slice: x start length
sequence: start stop step?
shuffle: col seed?
sort_array: col asc=true
str_to_map: text pairDelim=',' keyValueDelim=':'
from_json from_csv from_xml: col %schema &options?
to_json to_csv to_xml: col &options?
schema_of_json: !json &options?
schema_of_csv: !csv &options?
schema_of_xml: !xml &options?
get_json_object: col !path
json_tuple: col *!fields
variant_get try_variant_get: v !path !targetType
concat_ws: !sep *cols
format_string: !format *cols
printf: format *cols
encode decode: col !charset
format_number: col d
instr: str !substr
overlay: src replace pos len=-1
sentences: string language='' country=''
substring: str pos len
substr: str pos len?
substring_index: str !delim count
levenshtein: left right threshold?
locate: !substr str pos=1
position: substr str start?
lpad rpad: col len !pad
repeat: col n
split: str !pattern limit=-1
split_part: src delimiter partNum
rlike regexp regexp_like regexp_count regexp_substr: str regexp
regexp_extract: str !pattern idx
regexp_extract_all regexp_instr: str regexp idx?
regexp_replace: string !pattern !replacement
replace: src search replace?
translate: srcCol !matching !replace
to_binary try_to_binary try_to_timestamp: col format?
to_char to_varchar to_number try_to_number: col format
parse_url try_parse_url: url partToExtract key?
startswith: str prefix
endswith: str suffix
btrim: str trim?
find_in_set: str str_array
like ilike: str pattern escapeChar?
left right: str len
mask: col upperChar='X' lowerChar='x' digitChar='n' otherChar=NULL
collate: col !collation
date_format trunc: date !format
date_trunc: !format timestamp
extract date_part datepart: field source
make_date: year month day
date_add dateadd date_sub: start days
datediff date_diff: end start
add_months: start months
months_between: date1 date2 roundOff=true
next_day: date !dayOfWeek
to_date try_to_date to_timestamp: col !format?
to_unix_timestamp to_timestamp_ltz to_timestamp_ntz: timestamp format?
from_unixtime: timestamp !format?
unix_timestamp: timestamp? !format?
from_utc_timestamp to_utc_timestamp: timestamp !tz
timestamp_diff>timestampdiff: !unit start end
timestamp_add>timestampadd: !unit quantity ts
session_window: timeColumn !gapDuration
make_dt_interval: days=0 hours=0 mins=0 secs=0BD
make_ym_interval: years=0 months=0
make_interval try_make_interval: years=0 months=0 weeks=0 days=0 hours=0 mins=0 secs=0BD
make_timestamp try_make_timestamp make_timestamp_ltz try_make_timestamp_ltz: years months days hours mins secs timezone?
make_timestamp_ntz try_make_timestamp_ntz: years months days hours mins secs
xpath xpath_boolean xpath_double xpath_number xpath_float xpath_int xpath_long xpath_short xpath_string: xml path
assert_true: col !errMsg?
raise_error: !errMsg
aes_encrypt: input key mode='GCM' padding='DEFAULT' iv='' aad=''
aes_decrypt try_aes_decrypt: input key mode='GCM' padding='DEFAULT' aad=''
current_time make_time time_diff time_trunc to_time try_to_time bitmap_and_agg count_min_sketch: *cols
kll_sketch_agg_bigint kll_sketch_agg_double kll_sketch_agg_float kll_merge_agg_bigint kll_merge_agg_double: *cols
kll_merge_agg_float theta_intersection_agg theta_sketch_agg theta_union_agg bucket kll_sketch_get_n_bigint: *cols
kll_sketch_get_n_double kll_sketch_get_n_float kll_sketch_get_quantile_bigint kll_sketch_get_quantile_double: *cols
kll_sketch_get_quantile_float kll_sketch_get_rank_bigint kll_sketch_get_rank_double kll_sketch_get_rank_float: *cols
kll_sketch_merge_bigint kll_sketch_merge_double kll_sketch_merge_float kll_sketch_to_string_bigint: *cols
kll_sketch_to_string_double kll_sketch_to_string_float theta_difference theta_intersection: *cols
theta_sketch_estimate theta_union st_asbinary st_geogfromwkb st_geomfromwkb st_setsrid st_srid unwrap_udt: *cols
"""
