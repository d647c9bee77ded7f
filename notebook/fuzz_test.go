package notebook

import "testing"

// FuzzRead holds that any file gives cells or an error, and that what is read can be exported and read again.
func FuzzRead(f *testing.F) {
	f.Add([]byte("-- Databricks notebook source\r\n-- MAGIC %md\r\n-- MAGIC # Title\r\n\r\n-- COMMAND ----------\r\n\r\nSELECT 1"))
	f.Add([]byte("# Databricks notebook source\n# DBTITLE 1,Load\nimport dlt\n\n# COMMAND ----------\n\n# MAGIC %sql\n# MAGIC SELECT 1"))
	f.Add([]byte(`{"cells": [{"cell_type": "code", "source": ["%%sql\n", "SELECT 1"]}], "metadata": {}, "nbformat": 4}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"a.sql", "a.py", "a.ipynb"} {
			file, err := Read(name, data)
			if err != nil {
				continue
			}
			var content Content
			for _, cell := range file.Cells {
				content.Cells = append(content.Cells, cell.Cell)
			}
			exported, err := WriteJupyter(content)
			if err == nil {
				_, err = Read("b.ipynb", exported)
			}
			if err != nil {
				t.Errorf("%s does not survive an export: %v", name, err)
			}
		}
	})
}
