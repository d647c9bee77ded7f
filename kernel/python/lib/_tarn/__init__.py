"""The Python end of Tarn's bridge. Nothing here is public: users import `dlt` and `pyspark`."""
