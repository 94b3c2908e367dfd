"""The weather skill, in a sandbox, against a local server that answers in Open-Meteo's documented form."""

import json
import ssl
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from runner.gateway import dial
from tests.support.lab import REPOSITORY, code, ok
from tests.support.servers import Servers

SKILL = REPOSITORY / "skills" / "weather"
HOSTS = GEOCODING, FORECAST = "geocoding-api.open-meteo.com", "api.open-meteo.com"
PLACES = [
    {"name": "Berlin", "latitude": 52.52, "longitude": 13.41, "country_code": "DE", "admin1": "Berlin"},
    {"name": "Berlin", "latitude": 44.47, "longitude": -71.19, "country_code": "US", "admin1": "New Hampshire"},
    {"name": "São Tomé & Co", "latitude": 0.34, "longitude": 6.73},
]
CURRENT = {"temperature_2m": -0.2, "apparent_temperature": -4.1, "relative_humidity_2m": 88, "wind_speed_10m": 12.5}
DAILY = {"temperature_2m_min": -3.4, "temperature_2m_max": 2.6, "precipitation_sum": 1.5, "wind_speed_10m_max": 20.1}


class OpenMeteo:
    def __init__(self):
        self.asked, self.instead = [], None
        self.current = CURRENT | {"weather_code": 3}
        self.daily = DAILY | {"weather_code": 71, "precipitation_probability_max": 60}

    def talk(self, connection):
        with connection.makefile("rb") as lines:
            url = urlsplit(lines.readline().split()[1].decode())
            headers = dict(line.decode().strip().split(": ", 1) for line in iter(lines.readline, b"\r\n"))
        self.asked.append(query := dict(parse_qsl(url.query)))
        answer = {(GEOCODING, "/v1/search"): self.search, (FORECAST, "/v1/forecast"): self.forecast}
        status, body = self.instead or (200, json.dumps(answer[headers["Host"], url.path](query)))
        connection.sendall(f"HTTP/1.1 {status} Status\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    def search(self, query):
        named = (place for place in PLACES if place["name"] == query["name"])
        found = [place for place in named if query.get("countryCode") in (None, place.get("country_code"))]
        return {"results": found} if found else {"generationtime_ms": 0.5}

    def forecast(self, query):
        dates = [f"2025-01-{day + 1:02}" for day in range(int(query["forecast_days"]))]
        return {
            "timezone": "Europe/Berlin" if query["timezone"] == "auto" else "GMT",
            "current": {"time": "2025-01-01T09:15"}
            | {name: self.current[name] for name in query["current"].split(",")},
            "daily": {"time": dates} | {name: [self.daily[name]] * len(dates) for name in query["daily"].split(",")},
        }


@pytest.fixture
def service(lab, monkeypatch):
    """The skill's own policy and URLs stay as they are. Its hosts are pinned, and port 443 leads to the local server."""
    with Servers(lab.folder) as servers:
        made, connect = OpenMeteo(), dial._connect
        server = servers.raw(made.talk)
        server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        servers.authority.issue_cert(*HOSTS).configure_cert(server.tls)
        monkeypatch.setattr(dial, "_connect", lambda *_: connect(["127.0.0.1"], server.port))
        monkeypatch.setenv("SSL_CERT_FILE", str(servers.roots))
        lab.configure(json.dumps({"hosts": dict.fromkeys(HOSTS, "127.0.0.1")}))
        yield made


@pytest.fixture
def weather(lab, service):
    return lambda **params: lab.runner.run(str(SKILL), params)


def holds(found, expected):
    return (
        all(holds(found[key], each) for key, each in expected.items()) if type(expected) is dict else found == expected
    )


def test_the_examples(weather):
    for example in yaml.safe_load((SKILL / "skill.yaml").read_bytes())["actions"]["report"]["examples"]:
        assert holds(ok(weather(**example["params"])), example["expect"]["data"])


def test_a_place_by_name(weather, service):
    result = weather(place="Berlin")
    data = ok(result)
    assert (
        result.summary == "Berlin, DE. Now: 0 °C, overcast. Today: -3 °C to 3 °C, light snow. Data by Open-Meteo.com."
    )
    assert holds(data["current"], {"temperature": -0.2, "feels_like": -4.1, "humidity_percent": 88, "wind_speed": 12.5})
    assert [day["date"] for day in data["forecast"]] == ["2025-01-01", "2025-01-02", "2025-01-03"]
    assert holds(
        data["forecast"][2], {"precipitation": 1.5, "precipitation_chance_percent": 60, "max_wind_speed": 20.1}
    )
    assert [place["region"] for place in data["other_matches"]] == ["New Hampshire"]
    assert holds(service.asked[1], {"latitude": "52.52000", "longitude": "13.41000"})
    assert "CC BY 4.0" in data["credit"] and not result.denied
    assert ok(weather(place="Berlin", country="us"))["place"]["region"] == "New Hampshire"
    assert weather(place=" São Tomé & Co ").summary.startswith("São Tomé & Co. Now")


def test_coordinates_need_no_search(weather, service):
    data = ok(weather(latitude=0, longitude=-0.00001, days=16.0, units="imperial"))
    [query] = service.asked
    assert holds(query, {"latitude": "0.00000", "longitude": "-0.00001", "temperature_unit": "fahrenheit"})
    assert holds(query, {"wind_speed_unit": "mph", "precipitation_unit": "inch"}) and len(data["forecast"]) == 16


def test_missing_figures_stay_missing(weather, service):
    service.current |= {"temperature_2m": None, "weather_code": 4}
    service.daily |= {"weather_code": None}
    assert weather(latitude=1, longitude=2).summary.startswith("1, 2. Now: unknown, WMO code 4. Today: -3 °C to 3 °C. ")


def test_parameters_that_name_no_place(weather, service):
    wrong = [{}, {"latitude": 1}, {"place": "Berlin", "latitude": 0, "longitude": 0}, {"latitude": 91, "longitude": 0}]
    assert {code(weather(**params)) for params in wrong} == {"invalid_params"} and not service.asked
    result = weather(place="Berlin", country="FR")
    assert code(result) == "not_found" and "'Berlin' in FR" in result.data["error"]


@pytest.mark.parametrize(
    ("answer", "expected", "words"),
    [
        ((429, '{"error": true, "reason": "Too many requests"}'), "service_unavailable", "429: Too many requests"),
        ((503, "<html>"), "service_unavailable", "status 503"),
        ((400, '{"error": true, "reason": "No such variable"}'), "skill_error", "400: No such variable"),
        ((200, "<html>"), "service_unavailable", "documented form"),
        ((200, "{}"), "service_unavailable", "documented form"),
    ],
)
def test_a_failing_service(weather, service, answer, expected, words):
    service.instead = answer
    result = weather(latitude=1, longitude=2)
    assert code(result) == expected and words in result.data["error"]


def test_the_policy_allows_only_the_two_reads(lab, service):
    body = f"""
        get = lambda url, data=None: fails(urllib.request.urlopen, url, data)
        search = '{GEOCODING}/v1/search?name=Berlin'
        get(f'https://{{search}}'), get(f'https://{{search}}', b'x'), get(f'http://{{search}}')
        get('https://{FORECAST}/v1/elevation')
    """
    result = lab.run(body, (SKILL / "policy.yaml").read_text(), imports="import urllib.request")
    refused = {f"POST {GEOCODING}/v1/search", f"{GEOCODING}:80", f"GET {FORECAST}/v1/elevation"}
    assert {each["target"] for each in result.denied} == refused and len(service.asked) == 1
