# From the repository's root: docker build -f deploy/Dockerfile -t geochirp:0.1.0 .
FROM python:3.11.13-bookworm AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY geochirp geochirp
COPY offline offline
COPY stream stream
RUN python -m venv /opt/geochirp && /opt/geochirp/bin/pip install --no-cache-dir -c requirements.lock .

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/geochirp /opt/geochirp
# Writable by group 0, so that any unprivileged user id works.
RUN mkdir -m 0770 /data
USER 10001:0
WORKDIR /data
ENV PATH=/opt/geochirp/bin:$PATH HOME=/data NUMBA_CACHE_DIR=/data/kernels GEOCHIRP_HOST=0.0.0.0
EXPOSE 6066
ENTRYPOINT ["geochirp"]
CMD ["--help"]
