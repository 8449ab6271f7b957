# From the top of the checkout: docker build --file docs/deploy/Dockerfile --tag orderline .

FROM python:3.11-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/orderline \
    && /opt/orderline/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres,redis]'

FROM python:3.11-slim-trixie
# For `backup` and `restore`. pg_dump must be at least as new as the database server.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/orderline /opt/orderline
RUN useradd --system --create-home --home-dir /var/lib/orderline orderline
ENV PATH=/opt/orderline/bin:$PATH PYTHONUNBUFFERED=1
USER orderline
WORKDIR /var/lib/orderline
VOLUME /var/lib/orderline
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["orderline"]
CMD ["serve", "--host", "0.0.0.0"]
