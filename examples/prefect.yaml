# Runs an audit on a team's Prefect server, through a process work pool. From this folder:
#
#   export AUDITS=/srv/audits            # has loans.toml, and is the same path on every worker
#   prefect work-pool create audits --type process
#   prefect deploy --all
#   prefect worker start --pool audits   # wherever evenhand is installed
name: audits

# The flow is imported from the installed package, so there is no code to fetch.
pull: []

deployments:
  - name: loans # the `name` in loans.toml
    entrypoint: evenhand.flows.served.audit
    parameters:
      config: "{{ $AUDITS }}/loans.toml"
      out: "{{ $AUDITS }}/runs"
    work_pool:
      name: audits
    concurrency_limit: 1
    schedules:
      - cron: "0 6 * * 1"
        timezone: Europe/London
    triggers:
      - expect: [model.deployed]
        match:
          prefect.resource.id: loans
        parameters:
          model_version: "{{ event.payload.get('model_version') }}"
