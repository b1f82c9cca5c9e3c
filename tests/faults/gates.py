"""Holds workers at chosen points, with triggers in the database, so that a fault strikes at a known moment."""

import psycopg

from tests.waiting import wait_for

PATIENCE_S = 300
SET_UP = """
CREATE TABLE IF NOT EXISTS gates (dataset uuid, point text);
CREATE TABLE IF NOT EXISTS blocks_done (dataset uuid, worker text);

CREATE OR REPLACE FUNCTION wait_at(uuid, text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    WHILE EXISTS (SELECT FROM gates WHERE dataset = $1 AND point = $2) LOOP PERFORM pg_sleep(0.2); END LOOP;
END $$;

CREATE OR REPLACE FUNCTION stage_ends() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.state = 'done' OR NEW.output <> OLD.output THEN
        PERFORM wait_at(dataset_id, NEW.name) FROM clustering_job WHERE id = NEW.job_id;
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER gate BEFORE UPDATE ON clustering_stage FOR EACH ROW EXECUTE FUNCTION stage_ends();

CREATE OR REPLACE FUNCTION block_ends() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE dataset uuid := dataset_id FROM clustering_job AS job
    JOIN clustering_sharedwork AS work ON job_id = job.id WHERE work.id = NEW.work_id;
BEGIN
    PERFORM wait_at(dataset, 'block');
    INSERT INTO blocks_done VALUES (dataset, current_setting('application_name'));
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER gate BEFORE UPDATE OF result ON clustering_block
    FOR EACH ROW EXECUTE FUNCTION block_ends();
"""


class Gates:
    """A point is a stage's name, or "block". Work stops there with its files written and nothing committed."""

    def __init__(self, database_url):
        self.database_url = database_url
        self.ask(SET_UP)

    def ask(self, query, *parameters):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return [row[0] for row in cursor] if cursor.description else []

    def close(self, dataset_id, point):
        self.ask("INSERT INTO gates VALUES (%s, %s)", dataset_id, point)

    def open(self):
        self.ask("DELETE FROM gates")

    def waiting(self):
        return self.ask("SELECT application_name FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    def wait_for(self, count):
        wait_for(lambda: len(self.waiting()) == count, PATIENCE_S, pause=0.5)
