"""A real cluster and a Connect server on loopback, whose workers have only NumPy and pyarrow."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

ABSENT = ("cutline", "polars", "scipy", "pandas")
RESULT_LIMIT = 2 << 20
# These processes are short-lived, so the quick compiler and the plain collector are faster.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.maxResultSize": str(RESULT_LIMIT),
    "spark.driver.extraJavaOptions": JAVA,
    "spark.executor.extraJavaOptions": JAVA,
    "spark.locality.wait": "0",
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@contextmanager
def environment(folder):
    """Spark's home is mirrored in a scratch folder, since a cluster writes its logs there."""
    home, blockers = folder / "home", folder / "blockers"
    home.mkdir()
    blockers.mkdir()
    # Without python/, workers take the installed PySpark, which starts faster than its zipped copy.
    for name in ("bin", "jars"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name, target_is_directory=True)
    for name in ABSENT:
        (blockers / f"{name}.py").write_text(f"raise ModuleNotFoundError('no {name} here', name='{name}')")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(blockers))
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "")
        patch.delenv("SPARK_CONNECT_MODE_ENABLED")
        yield home


@contextmanager
def cluster(folder):
    with environment(folder):
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=SETTINGS).getOrCreate()
        gateway = pyspark.SparkContext._gateway
        try:
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None


@contextmanager
def connect(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = SETTINGS | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    with environment(folder) as home, (log := folder / "server.log").open("wb") as output:
        command = [home / "bin" / "spark-submit", "--master", "local[2]"]
        command += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
        server = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            while not _listens(port):
                assert server.poll() is None, log.read_text("utf-8")
                time.sleep(0.2)
            session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
            try:
                yield session
            finally:
                session.stop()
        finally:
            server.terminate()
            server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
