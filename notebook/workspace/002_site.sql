-- Where the server was last reached, so that `tarn user` can print whole links.
CREATE TABLE site (only INTEGER PRIMARY KEY CHECK (only = 1), url TEXT NOT NULL) STRICT;
INSERT INTO site VALUES (1, 'http://127.0.0.1:8480');
