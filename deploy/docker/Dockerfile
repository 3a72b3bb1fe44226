# One image for each service. From the checkout:
#   docker build -f deploy/docker/Dockerfile --target intel .
FROM python:3.11-slim-bookworm AS python

FROM python AS tools
WORKDIR /src
COPY requirements.lock ./
COPY deploy/docker deploy/docker
RUN sh deploy/docker/install-uv.sh /opt/uv
COPY shared/schema shared/schema
COPY shared/runtime shared/runtime
COPY shared/domain shared/domain

FROM python AS base
RUN useradd --uid 10001 --create-home --home-dir /var/lib/vedette vedette
COPY deploy/docker/healthcheck.py /opt/healthcheck.py
RUN chmod 644 /opt/healthcheck.py
ENV PATH=/opt/vedette/bin:$PATH VEDETTE_HOST=0.0.0.0
USER 10001
WORKDIR /var/lib/vedette
HEALTHCHECK --interval=5s --timeout=10s --start-period=60s CMD ["python", "/opt/healthcheck.py"]

FROM tools AS build-intel
COPY services/intel services/intel
RUN sh deploy/docker/install.sh /opt/uv intel /opt/vedette

FROM base AS intel
COPY --from=build-intel /opt/vedette /opt/vedette
ENV VEDETTE_PORT=4000
EXPOSE 4000
ENTRYPOINT ["vedette-intel"]
CMD ["serve"]

FROM tools AS build-fleet
COPY services/fleet services/fleet
COPY shared/client shared/client
COPY deploy/agent deploy/agent
RUN sh deploy/docker/install.sh /opt/uv fleet /opt/vedette

FROM base AS fleet
COPY --from=build-fleet /opt/vedette /opt/vedette
ENV VEDETTE_PORT=8443
EXPOSE 8443
ENTRYPOINT ["vedette-fleet"]
CMD ["serve"]

FROM tools AS build-account
COPY services/account services/account
RUN sh deploy/docker/install.sh /opt/uv account /opt/vedette

FROM base AS account
COPY --from=build-account /opt/vedette /opt/vedette
ENV VEDETTE_PORT=3000
EXPOSE 3000
ENTRYPOINT ["vedette-account"]
CMD ["serve"]
