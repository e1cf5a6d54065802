"""Which two notes give one subject two values. Each line is a pair."""

import random

import pytest

from expcap.capsule.facts import claims

SECOND_VALUES = """
The source of truth for invoices is Stripe. | The source of truth for invoices is NetSuite.
The source of truth for invoices is Stripe. | NetSuite is the invoice source of truth.
We track issues in Jira. | We track issues in Linear.
Staging runs in us-east-1. | Staging runs in eu-west-1.
We host on AWS. | We host on GCP.
Deploy with make deploy-prod | Deploy with make ship
We deploy with Heroku. | We deploy with Fly.
Stripe is our source of truth for invoices | The source of truth for invoices is now the ledger table
the source of truth for invoices is stripe | the source of truth for invoices is netsuite
The default branch is main | The default branch is `develop`
The staging database is Postgres | Our staging database is MySQL, not Postgres
The database is Postgres | The database is not Postgres
Database: Postgres | Database: MySQL
LOG_LEVEL=debug | LOG_LEVEL=warn
The API listens on port 8080 | The API listens on port 9090
The API runs on port 8080 | The API runs on port 3000.
The port is 8080 | The port defaults to 9090
We use Python 3.11 | We use Python 3.12
This project requires Node 18 | This project requires Node 20
Node is pinned to v18 | Node is pinned to 20.1
The timeout is 30 seconds | The timeout is set to 2 minutes
Tokens expire after 30 days | Tokens expire after 90 days
Keep logs for 7 days | Keep logs for 30 days
The rate limit is 100 requests per minute | The rate limit is 1,000 requests per minute
Standup is at nine | Standup is at 9:30
Releases are on Tuesdays | Releases are on Thursdays
The deadline is March 3 | The deadline is April 7
Alice owns billing | Billing is owned by Bob
The on-call lead is Alice | Bob is the on-call lead
Backups are stored in S3 | Backups live in GCS
The service is hosted on AWS | The service is hosted on Fly.io
The backend is written in Go | The backend is written in Rust
The config is in config/app.toml | The config is in /etc/app.toml
We use Stripe for payments | We use Adyen for payments
We use Postgres | We use MySQL
We deploy to us-east-1 | We deploy to eu-west-2
Telemetry is enabled | Telemetry is disabled
My timezone is CET | My timezone is Asia/Tokyo
My name is Ana | Call me Bea
I live in Lisbon | I live in Berlin
Always answer in British English | Always answer in French
In staging, the log level is debug | The log level is info in staging
The deploy command is make deploy-prod | The deploy command is `make ship`
Invoices sync nightly. The billing provider is Stripe. | The billing provider has changed to Adyen because of fees.
Logs go to Datadog | Logs go to Splunk
Our primary region is us-east-1 | Use eu-central-1 as our primary region
Logs are kept for 30 days | Logs are kept for 90 days
Keys are rotated every 30 days | Keys are rotated every 2 weeks
Standup starts at 9am | Standup starts at 9pm
发票的权威来源是 Stripe。 | 发票的权威来源是 NetSuite。
发票以 Stripe 为准 | NetSuite 是发票的权威来源
默认分支是 main | 默认分支改为 develop
服务端口为8080 | 服务端口是 9090
计费模块由张三负责 | 计费模块的负责人是李四
服务部署在北京 | 服务部署在上海
项目使用 Python 3.11 | 项目使用 Python 3.12
数据库用 PostgreSQL | 数据库用 MySQL
超时时间是30秒 | 超时时间是一分钟
站会在九点 | 站会在十点
"""
COMPATIBLE = """
The API is fast | The API is versioned
The API is public | The API is RESTful
The API is REST | The API is v2
The database is slow | The database is Postgres
The database is encrypted | The database is huge
The default branch is protected | The default branch is main
The server is running | The server is flaky
The database is Postgres | The database is PostgreSQL 16
The database is Postgres | The database is in Frankfurt
The database is Postgres | The database is not MySQL
The cache is a Redis cluster | The cache is a single point of failure
I like tea | I like Rust
I use Vim | I use Docker
We use Postgres | We use Redis
We use React for the frontend | We use Tailwind for the frontend
We use Python 3.11 | We use Node 20
We use Python 3.11 | We use Python 3.11.4
We support Python 3.11 | We support Python 3.12
Tests run on Linux | Tests run on Windows
The staging database is Postgres | The production database is MySQL
The timeout is 30s in staging | The timeout is 60s in production
The source of truth for invoices is Stripe | The source of truth for orders is Shopify
The source of truth for invoices is Stripe | Stripe is the source of truth for invoices.
The source of truth for invoices is Stripe | The source of truth for invoices was NetSuite
The timeout is 60 seconds | The timeout is 1 minute
Standup is at nine | Standup is at 9am
Standup is at nine | Standup is on Zoom
Standup is at nine | Standup is on Mondays
Port 8080 is open | Port 9090 is open
Service 1 listens on port 8001 | Service 2 listens on port 8002
Alice is the owner | Alice is the release manager
Alice owns billing | Alice owns search
This is note 1 | This is note 2
Fact number 1 | Fact number 2
Note: check CI | Note: ask Bob
The repo has 3 packages | The repo has 12 contributors
The job is in Python | The job is also in Go
The build is broken on Windows | The build is slow on Windows
Is the port 8080? | The port is 9090
The platform is popular | The platform is mature
The service is in beta | The service is in Frankfurt
The code is in src/ | The code is in Python
The backend is written in Go | The backend is deployed on Kubernetes
Logs are kept for 30 days | Logs are archived after 7 days
I am in Lisbon | I am on macOS
接口是幂等的 | 接口是公开的
数据库是加密的 | 数据库是 MySQL
张三是工程师 | 张三是北京人
我喜欢喝茶 | 我喜欢 Rust
我们使用 Redis | 我们使用 Docker
测试数据库是 SQLite | 生产数据库是 MySQL
"""


def clash(first, second):
    return any(one.contradicts(other) for one in claims(first) for other in claims(second))


@pytest.mark.parametrize(("pairs", "expected"), [(SECOND_VALUES, True), (COMPATIBLE, False)], ids=["clash", "agree"])
def test_pairs(pairs, expected):
    split = [line.split(" | ") for line in pairs.strip().split("\n")]
    assert [pair for pair in split if {clash(*pair), clash(*reversed(pair))} != {expected}] == []


def test_any_words_are_read_and_never_contradict_themselves():
    draw = random.Random(3)
    words = (SECOND_VALUES + COMPATIBLE).replace("|", "").split()
    for _ in range(500):
        for claim in claims(" ".join(draw.choices(words, k=draw.randint(1, 7)))):
            assert not claim.contradicts(claim)
