FROM scratch
COPY login /cp
COPY login /aws-iam-authenticator
COPY login /api-server
ENV PATH=/
USER 65532
