"""Encrypted connections: the server's certificate verified, and the client's presented."""

import pytest

from support.matrix import ORACLE, SERVERS, on

pytestmark = pytest.mark.client_library

PARAMETERS = {
    "postgresql": ("sslmode", "verify-full", "sslrootcert", "sslcert", "sslkey"),
    "mysql": ("ssl-mode", "VERIFY_IDENTITY", "ssl-ca", "ssl-cert", "ssl-key"),
}


def verified(database, *files):
    """The URL parameters for a CA's file and, if given, the client's certificate and key."""
    mode, strictest, *names = PARAMETERS[database.engine]
    return {mode: strictest, **dict(zip(names, files))}


@on(*SERVERS, "postgresql18", *ORACLE)
def test_verified_server_and_client_certificate(pair):
    pair.plant_one_of_each()
    target, tls = pair.target, pair.target.server.tls
    login = {"user": target.account("pw", "ALL ON t", certificate=True), "password": "pw"}
    pair.assert_refused("diff", target=target.url(**login, **verified(target, tls.ca)),
                        naming=["target"])
    pair.diff(source=pair.source.url(**verified(pair.source, tls.ca)),
              target=target.url(**login, **verified(target, tls.ca, tls.cert, tls.key))).expect(1)


@on(*SERVERS, *ORACLE)
def test_only_the_right_authority_is_trusted(pair):
    pair.plant_one_of_each()
    target, tls = pair.target, pair.target.server.tls
    pair.assert_refused("apply", target=target.url(**verified(target, tls.other_ca)),
                        naming=["target"])
    pair.apply(target=target.url(**verified(target, tls.ca))).expect(0)
    pair.assert_equal()


@on("mariadb")
def test_ssl_modes(pair):
    pair.plant_one_of_each()
    target, tls = pair.target, pair.target.server.tls
    user = target.account("pw", "ALL ON t")
    target.query(f"ALTER USER {user} REQUIRE SSL")

    def diff(mode, **parameters):
        return pair.diff(target=target.url(user, "pw", **{"ssl-mode": mode}, **parameters))

    diff("DISABLED").expect_error("target")
    diff("REQUIRED").expect(1)
    diff("VERIFY_CA", **{"ssl-ca": tls.ca}).expect(1)
    diff("VERIFY_CA", **{"ssl-ca": tls.other_ca}).expect_error("target")
    diff("SOMETIMES").expect_error("SOMETIMES")
