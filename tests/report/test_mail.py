"""send_mail, against aiosmtpd on loopback."""

import os

import pytest
from support.smtp import PASSWORD, read

import velours as library

PHOTOS = {f"{number:02}.png": {"metal": 3, "paper": 57} for number in range(30)}


def limit(most):
    return {"limits": {"metal": {"max": f"{most:.0%}"}}}


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_the_report_arrives_once_and_the_password_is_nowhere(velours, belt, server, tmp_path, security):
    command = belt(PHOTOS, shares=limit(0.01), mail=server.step | {"security": security})
    with server.running(security):
        result = velours(*command)
        [(recipients, message)] = server.inbox
        assert (recipients, server.logins) == (["quality@example.org"], [b"belt"])
        assert message["Subject"] == "FAIL: Composition report [model never checked]"
        assert message["Date"].datetime and message["Message-ID"]
        assert "metal, at most 1%: fail. Measured 5.00%" in message.get_body(["plain"]).get_content()
        [page] = message.iter_attachments()
        assert page.get_filename() == "report.html"
        assert page.get_payload(decode=True) == (tmp_path / "out/report.html").read_bytes()
        files = list((tmp_path / "out").iterdir())
        assert not any(PASSWORD.encode() in text for text in [str(result).encode(), *(f.read_bytes() for f in files)])

        for file in files:
            if not file.name.startswith("job.sqlite"):
                file.unlink()
        velours(*command)
        assert len(server.inbox) == 1

        velours(*command, "--set", "shares.limits.metal.max=50%")
        assert server.inbox[1][1]["Subject"] == "PASS: Composition report [model never checked]"


def test_a_failed_send_loses_nothing_and_is_all_that_the_next_run_does(velours, belt, server, written, tmp_path):
    # Steps run in the order of their names, so `zz` comes after the mail.
    command = belt(PHOTOS, mail=server.step, zz={"type": "save_coco", "in": {"instances": "unique"}})
    assert "the mail was not sent through 127.0.0.1" in velours(*command, status=1).stderr
    assert len(written("zz")["images"]) == written("shares")["photos"]["done"] == 30
    assert "not sent" in written("job")["warnings"][0]["message"]
    with pytest.raises(library.Error, match="not sent"):
        library.Job(library.Pipeline(command[1]), command[2], command[-1]).run()
    page = (tmp_path / "out/report.html").read_bytes()

    with server.running():
        assert "(30 in earlier runs)" in velours(*command).stdout
    [(_, message)] = server.inbox
    assert next(message.iter_attachments()).get_payload(decode=True) == page
    assert written("job")["warnings"] == []


def test_a_server_that_takes_over_a_minute_to_accept_gets_the_mail_once(velours, belt, server):
    command = belt(PHOTOS, mail=server.step)
    server.seconds_to_accept = 63
    with server.running():
        for _ in range(2):
            velours(*command)
    assert len(server.inbox) == 1


def test_one_wrong_address_holds_up_nobody_and_nobody_gets_two(velours, belt, server):
    command = belt(PHOTOS, mail=server.step | {"to": ["a@example.org", "b@example.org", "c@example.org"]})
    with server.running():
        server.unknown = {"b@example.org"}
        assert "the mail to b@example.org was not sent: the server answered 550" in velours(*command, status=1).stderr
        server.unknown = set()
        velours(*command)
    assert [recipients for recipients, _ in server.inbox] == [[f"{name}@example.org"] for name in "acb"]


def test_no_password_goes_to_a_server_that_is_not_trusted(velours, belt, server):
    command = belt(PHOTOS, mail=server.step)
    with server.running():
        assert "certificate is not trusted" in velours(*command, "--set", "mail.ca_file=null", status=1).stderr
        another_name = f"mail.server=localhost:{server.port}"
        assert "certificate is not trusted" in velours(*command, "--set", another_name, status=1).stderr
    with server.running("none"):
        assert "does not offer STARTTLS" in velours(*command, status=1).stderr
        assert server.logins == server.inbox == []
        velours(*command, "--set", "mail.security=none", "--set", "mail.user=null")
        assert (server.logins, len(server.inbox)) == ([], 1)
    with server.running():
        wrong = os.environ | {"VELOURS_SMTP_PASSWORD": "guess"}
        stderr = velours(*command, "--restart", env=wrong, status=1).stderr
        assert "refused the user or the password (its last answer was 535)" in stderr
        assert "guess" not in stderr


@pytest.mark.parametrize(("most", "subjects"), [(0.5, []), (0.01, ["FAIL"]), (0.05, ["INCONCLUSIVE"])])
def test_only_when_the_lot_does_not_pass(velours, belt, server, most, subjects):
    with server.running():
        velours(*belt(PHOTOS, shares=limit(most), mail=server.step | {"when": "not_pass"}))
    assert [message["Subject"].split(":")[0] for _, message in server.inbox] == subjects


def test_a_lot_that_fails_is_mailed_though_the_day_passes(velours, belt, server, tmp_path):
    (tmp_path / "lots.csv").write_text("id,start,end\ngood,2026-06-01 6:00,9:00\nbad,2026-06-01 9:00,10:00\n")
    photos = {
        f"20260601_{hour:02}{minute:02}.png": {"metal": 30 if hour == 9 else 1, "paper": 50}
        for hour in range(6, 10)
        for minute in range(60)
    }
    split = {"zone": "UTC", "lots": "lots.csv", "name_pattern": "%Y%m%d_%H%M"}
    command = belt(
        photos,
        shares=limit(0.2),
        split={"type": "time_split", "in": {"composition": "shares"}, **split},
        report={"in": {"composition": "shares", "slices": "split"}},
        mail=server.step | {"when": "not_pass"},
    )
    with server.running():
        velours(*command)
        (tmp_path / "lots.csv").write_text((tmp_path / "lots.csv").read_text().replace("good", "corrected"))
        velours(*command)
        velours(*command, "--set", "split.lots=null")
        velours(*command, "--set", "split.name_pattern=null")
    doubts = ["1 lot out of limits"] * 2 + ["1 period out of limits", "no lot judged"]
    assert [message["Subject"] for _, message in server.inbox] == [
        f"PASS ({x}): Composition report [model never checked]" for x in doubts
    ]
    assert "Out of limits: bad." in server.inbox[0][1].get_body(["plain"]).get_content()


def test_a_session_without_a_folder_mails_each_lot(belt, server, tmp_path):
    session = library.Session(library.Pipeline(belt(PHOTOS, mail=server.step)[1]))
    with server.running():
        for _ in range(2):
            session.process(tmp_path / "photos/00.png")
            assert session.finish()["report"]["html"].startswith("<!doctype html>")
    assert len(server.inbox) == 2


def test_names_stay_text_in_a_mail(velours, belt, server, tmp_path):
    title = "=?utf-8?q?x?= é\r\nBcc: spy@example.org\n\n<script>" + "€" * 400
    step = server.step | {"dry_run": True, "from": 'Ré\r\nCc: "x", y <belt@example.org>'}
    velours(*belt({"a\n.\n.png": {"x\r\n.\r\n--=_velours": 5}}, report={"title": title}, mail=step))
    message = read((tmp_path / "out/mail.eml").read_bytes())
    assert message.keys() == ["From", "To", "Subject", "X-Unsent", "MIME-Version", "Content-Type"]
    assert message["Subject"] == "NO VERDICT: " + title.replace("\r", " ").replace("\n", " ")
    assert [sender.addr_spec for sender in message["From"].addresses] == ["belt@example.org"]
    assert len(list(message.iter_parts())) == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"to": "a@example.org, b@example.org"}, "is not one address"),
        ({"to": "A <a@example.org>, B <b@example.org>"}, "is not one address"),
        ({"to": "a@example.org\r\nRCPT TO:<b@example.org>"}, "is not one address"),
        ({"server": f"belt:{PASSWORD}@127.0.0.1"}, "HOST or HOST:PORT"),
        ({"server": None}, "needs a `server`"),
        ({"security": "none"}, "could be read on its way"),
        ({"password_env": PASSWORD}, "none of that name is set"),
        ({"password": PASSWORD}, "unknown parameter"),
    ],
)
def test_the_check_refuses_what_could_not_be_sent_safely(velours, belt, server, settings, cause):
    stderr = velours("check", belt({"a.png": {"x": 1}}, mail=server.step | settings)[1], status=2).stderr
    assert cause in stderr
    assert PASSWORD not in stderr
